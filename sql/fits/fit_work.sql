-- One row: the number of pair rows that a full fit joins. For auto, this name stands for that
-- number plus the pairs of items whose texts are compared.
with sizes as (
    select count(*) as n_rows from user_events
    where user_id is not null
    group by user_id
)

select cast(coalesce(sum(n_rows * n_rows), 0) as double) as n_pairs from sizes
