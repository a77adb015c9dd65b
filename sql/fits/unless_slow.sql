-- The answer of a function whose model is not fitted, or an error if that would take long. Only
-- as many rows are counted as it takes to know.
-- Input: unfiltered, the answer.
with counted as (
    select user_id from user_events
    limit :most_work -- noqa: AM09
),

sizes as (
    select count(*) as n_rows, count(user_id) as n_own from counted
    group by user_id
),

verdict as (
    select
        case
            when sum(2 * n_rows + :pair_share * n_own * n_own) > :most_work
                then fail(:remedy || ' It has ' || sum(n_rows) || ' rows or more to read.')
            else 1
        end as is_quick
    from sizes
)

select * from unfiltered
where (select verdict.is_quick from verdict) = 1
