-- One row per item: how many users have it and, as its merit, how many of them like it.
select
    item_id, count(*) as n_users,
    cast(sum(case when grade(strength) > 0 then 1 else 0 end) as double) as merit
from strengths
group by item_id
