-- The same merits and, after them all, the items that the caller offered and nobody has.
-- Inputs: merits (item_id, n_users, merit), offered (item_id).
select item_id, n_users, merit from merits
union all
select offered.item_id, 0 as n_users, -1e9 as merit
from offered
where not exists (
    select 1 from merits
    where merits.item_id = offered.item_id
)
