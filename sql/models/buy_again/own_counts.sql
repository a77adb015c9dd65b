-- One row per user and item that they have and like. Its strength is how often they had it. Under
-- the setting half_life, this name stands for ../../interest/faded.sql over these rows.
-- Inputs: own_strengths (../../interest/strengths.sql for the users who are asked about).
select own.user_id, own.item_id, own.rated_at, coalesce(own.weight, 1) as strength
from own_pair_totals as own
inner join own_strengths
    on own.user_id = own_strengths.user_id and own.item_id = own_strengths.item_id
where own_strengths.strength > 0
