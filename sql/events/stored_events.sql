-- One row per known event: the logged interactions that are still in ratings,
-- and each row of ratings that holds a rating or has nothing in the log.
with logged as (
    select distinct
        user_id,
        item_id
    from event_log
)

select
    event_log.user_id,
    event_log.item_id,
    cast(null as double) as rating,
    event_log.rated_at,
    event_log.quantity,
    event_log.basket_id,
    0 as seq
from event_log
inner join ratings
    on event_log.user_id = ratings.user_id and event_log.item_id = ratings.item_id
union all
select
    ratings.user_id,
    ratings.item_id,
    ratings.rating,
    ratings.rated_at,
    case when logged.user_id is null then ratings.quantity end as quantity,
    cast(null as varchar) as basket_id,
    0 as seq
from ratings
left join logged
    on ratings.user_id = logged.user_id and ratings.item_id = logged.item_id
where ratings.rating is not null or logged.user_id is null
