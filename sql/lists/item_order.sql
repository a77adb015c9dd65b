-- One row per item, numbered from the most merit down. Input: merits (item_id, n_users, merit).
select
    item_id, n_users, merit,
    row_number() over (order by grade(merit) desc, bytewise(item_id)) as place
from merits
