-- pair_totals.sql for the users who are asked about, with the last turn of a supplied history.
select
    user_id, item_id, max(rating) as rating, max(rated_at) as rated_at, sum(weight) as weight,
    max(turn) as turn
from history
group by user_id, item_id
