-- A repeatable sample of the users, who together have about max_rows events. A user who would
-- take up a tenth of that alone is left out, as a bot is likely to be.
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
