-- The terms of ../auto_totals.sql that the newest rows bring. No item of the user's causes them.
select
    vote.name as kind, vote.user_id, vote.item_id, nullif(vote.item_id, vote.item_id) as other_id,
    vote.weight, vote.value, coalesce(item.base_score, 0) as base_score
from newest_votes as vote
left join auto_priors as item on vote.item_id = item.item_id and vote.purpose = item.purpose
