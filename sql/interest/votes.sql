-- One row per user and item that a link leads to: its score, the sum of link weight * strength
-- over the user's items. A dislike has a negative strength, so it lowers the items it links to.
-- Inputs: weights (item_id, other_item_id, weight), which are the model's links, and own_strengths
-- (strengths.sql over the history of the users who are asked about).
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
