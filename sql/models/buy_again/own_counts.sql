-- One row per user and item that they have and like: how often they had it.
-- Input: own_strengths (strengths.sql over own_pair_totals.sql).
select own.user_id, own.item_id, own.rated_at, coalesce(own.weight, 1) as strength
from own_pair_totals as own
inner join own_strengths
    on own.user_id = own_strengths.user_id and own.item_id = own_strengths.item_id
where own_strengths.strength > 0
