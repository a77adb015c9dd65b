-- One row per user and item that a vote reaches: the item's prior times the weighted signals from
-- the user's items, plus what the newest rows add. A term is one vote along one link.
-- Inputs: all_links (purposed_links.sql and newest/newest_links.sql).
with terms as (
    select
        vote.name as kind, vote.user_id, link.other_item_id as item_id, link.cause_id as other_id,
        vote.weight * link.weight as weight, vote.value
    from numbered_votes as vote
    inner join all_links as link
        on
            vote.item_id = link.item_id and vote.signal_id = link.signal_id
            and vote.in_visit = link.in_visit
)

-- Sum over pairs.
select user_id, item_id, sum(weight * value) as raw_score, count(*) as support, 1 as factor
from terms
group by user_id, item_id
