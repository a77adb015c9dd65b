-- The same candidates, to be sorted by their boosted scores. Only a positive score is boosted,
-- and raw_score stays the model's. An item that only fills a list has its popularity boosted.
-- Input: unfiltered (user_id, item_id, raw_score, support, sort_score, tier).
with unboosted as (
    select user_id, item_id, raw_score, support, tier, coalesce(raw_score, sort_score) as score
    from unfiltered
)

select
    pair.user_id, pair.item_id, pair.raw_score, pair.support,
    pair.score * case when pair.score > 0 then coalesce(boosts.boost, 1) else 1 end as sort_score,
    pair.tier
from unboosted as pair
left join boosts on pair.item_id = boosts.item_id
