-- One row: the split that a given test set is most like. It is 'time' if nine in ten test events
-- are no older than the newest training event. It is 'last' if that holds only for each user's own
-- training events. Otherwise it is 'random'.
-- Input: split_events (a split's events, with held_out).
with lasts as (
    select user_id, max(rated_at) as rated_at, max(max(rated_at)) over () as newest
    from split_events
    where not held_out
    group by user_id
)

select
    case
        when avg(case when held.rated_at < lasts.newest then 1 else 0 end) <= 0.1 then 'time'
        when avg(case when held.rated_at < lasts.rated_at then 1 else 0 end) <= 0.1 then 'last'
        else 'random'
    end as split
from split_events as held
inner join lasts on held.user_id = lasts.user_id
where held.held_out
