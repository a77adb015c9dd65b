-- allowed_order where the caller named the items: one that nobody has comes last.
-- Inputs: merits, allowed (item_id).
select allowed.item_id, coalesce(merits.n_users, 0) as n_users, coalesce(merits.merit, -1) as merit
from allowed
left join merits on allowed.item_id = merits.item_id
