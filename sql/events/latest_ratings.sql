-- One row per user and item: its latest rating, and the sum of its interactions. Ratings are
-- ordered by time and then by their place in the file. A table has no order, so there the highest
-- wins a tie. A pair without a rating has the time of its latest interaction. Guests have no row.
with ranked as (
    select
        user_id, item_id, rating, rated_at,
        sum(quantity) over (partition by user_id, item_id) as quantity,
        row_number() over (
            partition by user_id, item_id
            order by rating is null asc, usable_time(rated_at) desc, seq desc, rating desc
        ) as place
    from events
    where user_id is not null
)

select user_id, item_id, rating, rated_at, quantity from ranked
where place = 1
