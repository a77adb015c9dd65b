-- One row per user and item that their own items lead to: the item's prior times the weighted
-- signals. A term is one vote along one link.
with links as (
    select
        item_id, signal_id, other_item_id, weight,
        case :purpose when 'new' then new_prior else repeats_prior end as prior
    from auto_links
),

terms as (
    select
        vote.name as kind, vote.user_id, link.other_item_id as item_id, link.item_id as other_id,
        vote.weight * (link.prior * link.weight) as weight, vote.value,
        vote.base * link.prior as base_score
    from auto_votes as vote
    inner join links as link on vote.item_id = link.item_id and vote.signal_id = link.signal_id
)

-- Sum over pairs.
select user_id, item_id, sum(weight * value) as raw_score, count(*) as support, 1 as factor
from terms
group by user_id, item_id
