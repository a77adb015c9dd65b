-- The rows of a window that are predicted, drawn by a hash. Lists are made for up to :n_draws rows
-- that the user likes. Ratings are predicted for as many rated rows, liked or not.
-- Inputs: replay_strengths (replay_rows.sql, with the strength of each).
with marked as (
    select
        user_id, item_id, rated_at, rating,
        case
            when cast(:liked as double) is null then grade(strength) > 0
            else coalesce(rating >= cast(:liked as double), false)
        end as is_liked,
        md5(
            :salt || cast(user_id as varchar) || ':' || cast(item_id as varchar)
            || cast(rated_at as varchar)
        ) as draw
    from replay_strengths
),

drawn as (
    select
        user_id, item_id, rated_at,
        is_liked and row_number() over (partition by is_liked order by bytewise(draw)) <= :n_draws
            as is_listed,
        case
            when row_number() over (partition by rating is null order by bytewise(draw)) <= :n_draws
                then rating
        end as rating
    from marked
)

select * from drawn
where is_listed or rating is not null
