-- The terms of ../auto_totals.sql that the user's own items bring. Here the votes meet the stored
-- table itself, so that its index finds their links.
select
    vote.name as kind, vote.user_id, link.other_item_id as item_id, link.item_id as other_id,
    vote.weight * (prior_for(vote.purpose) * link.weight) as weight, vote.value,
    vote.base * prior_for(vote.purpose) as base_score
from auto_votes as vote
inner join auto_links as link on vote.item_id = link.item_id and vote.signal_id = link.signal_id
