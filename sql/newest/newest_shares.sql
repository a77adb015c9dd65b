-- For each moment, the 30 items that have most of the newest 400 likes, with three measures:
--   lately      the item's share of those likes
--   right_now   the same share, when a like with a likes after it weighs (1 + a / 10)^-1.5
--   burst       200 × how far the mean of those two is above 4%, if three of the item's users
--               came after the fit. The fit's own trends have counted any earlier burst.
--
-- A user counts once for an item and an item needs two users, so repeated hits make no trend.
with pairs as (
    select
        newest.moment, newest.item_id,
        max(case
            when newest.weight > 0 or 2 * newest.rating >= scale.lowest + scale.highest
                then newest.rated_at
        end) as rated_at,
        min(min(newest.rated_at)) over (partition by newest.moment) as oldest,
        sum(count(*)) over (partition by newest.moment) as n_events
    from newest_events as newest
    cross join rating_scale as scale
    group by
        newest.moment, newest.item_id, newest.user_id,
        case when newest.user_id is null then newest.basket_id end
),

likes as (
    -- Likes at the same time share their places. A time that the limit cut through is left out.
    select
        moment, item_id, rated_at,
        rank() over (partition by moment order by rated_at desc) as first_place,
        count(*) over (partition by moment order by rated_at desc) as last_place
    from pairs
    where rated_at > oldest or (rated_at = oldest and n_events < :n_newest_events)
),

shares as (
    -- The weights of 400 likes add up to about 17.
    select
        likes.moment, likes.item_id,
        cast(count(*) as double) / 400 as lately,
        sum(power(cast(likes.first_place + likes.last_place + 18 as double) / 20, -1.5)) / 17
            as right_now,
        count(case when in_seconds(likes.rated_at) > clock.newest then 1 end) as n_since_fit
    from likes
    cross join clock
    where likes.last_place <= 400
    group by likes.moment, likes.item_id
    having count(*) >= 2
)

select
    moment, item_id, lately, right_now,
    case when n_since_fit >= 3 then greatest(100 * (lately + right_now) - 8, 0) else 0 end as burst
from shares
qualify
    row_number() over (
        partition by moment order by grade(lately + right_now) desc, bytewise(item_id)
    ) <= 30
