-- One row per user and item: each of the user's items votes, with its strength,
-- for the items that it leads to. A dislike votes against them.
-- Input: weights (item_id, other_item_id, weight), from the model.
-- Also own_strengths (strengths.sql over history).
with terms as (
    select
        own_strengths.user_id, weights.other_item_id as item_id, weights.item_id as other_id,
        weights.weight, own_strengths.strength as value
    from own_strengths
    inner join weights on own_strengths.item_id = weights.item_id
)

-- Sum over pairs.
select user_id, item_id, sum(weight * value) as raw_score, count(*) as support, 1 as factor
from terms
group by user_id, item_id
