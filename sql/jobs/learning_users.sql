-- A repeatable sample of the users, who together have about max_rows events. A user who has a
-- tenth of that many is probably a bot, and is left out.
with sizes as (
    select user_id, count(*) as n_rows from user_events
    where user_id is not null
    group by user_id
    having count(*) * 10 < :max_rows
),

everyone as (
    select cast(sum(n_rows) as double) as n_rows from sizes
)

select sizes.user_id
from sizes
cross join everyone
where pair_hash(sizes.user_id, 'learning') < power(2, 28) * :max_rows / everyone.n_rows
