-- The merits of the items that the caller offered. One that nobody has comes last.
-- Inputs: merits (item_id, n_users, merit), offered (item_id).
select offered.item_id, coalesce(merits.n_users, 0) as n_users, coalesce(merits.merit, -1) as merit
from offered
left join merits on offered.item_id = merits.item_id
