-- The built-in weights, with those that were given in their place. Input: built_in_weights.
select
    purpose, :walks as walks, :next_items as next_items, :similar_text as similar_text,
    case when purpose = 'repeats' then :repeats else 0 end as repeats, :base as base,
    :popularity as popularity, :fast_trend as fast_trend, :slow_trend as slow_trend,
    :well_liked as well_liked
from built_in_weights
