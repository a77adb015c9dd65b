-- The items that a list falls back on, best first, for a model with base scores. A user whom
-- the model can score gets the order of their purpose: the items with a base score (tier 1),
-- and then any other popular ones (tier 2). Everyone else gets the order called 'unscored'.
-- Input: base_scores (purpose, item_id, base_score, support), from the model.
with purposes as (
    select distinct purpose from base_scores
),

unordered as (
    select purpose, item_id, 1 as tier, base_score, support from base_scores
    union all
    select purposes.purpose, popular.item_id, popular.tier, popular.base_score, popular.support
    from popular_fallbacks as popular
    cross join purposes
    where
        not exists (
            select 1 from base_scores
            where base_scores.item_id = popular.item_id
        )
    union all
    select purpose, item_id, tier, base_score, support from popular_fallbacks
)

select
    *,
    row_number() over (
        partition by purpose order by tier asc, grade(base_score) desc, bytewise(item_id)
    ) as place
from unordered
