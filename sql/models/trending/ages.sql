-- One row per time at which a user took an item, with its age: the share of all such pairs that
-- came later. That suits data of any pace.
select
    rated_at,
    (sum(count(*)) over (order by rated_at desc) - count(*)) / sum(count(*)) over () as age
from strengths
where rated_at is not null and grade(strength) <> 0
group by rated_at
