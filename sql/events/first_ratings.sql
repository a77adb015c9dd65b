-- One row per user and item, as in latest_ratings.sql, but with its first rating.
with ranked as (
    select
        user_id, item_id, rating, rated_at,
        sum(quantity) over (partition by user_id, item_id) as quantity,
        row_number() over (
            partition by user_id, item_id
            order by
                rating is null asc,
                case when rating is null then usable_time(rated_at) end desc,
                usable_time(rated_at) asc, seq asc, rating desc
        ) as place
    from events
    where user_id is not null
)

select user_id, item_id, rating, rated_at, quantity from ranked
where place = 1
