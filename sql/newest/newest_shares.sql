-- For each moment, the items that lead among the newest 400 likes, with three measures:
--   lately      the item's share of those likes
--   right_now   the same share, when a like with a likes after it weighs (1 + a / 10)^-1.5
--   burst       100 × (lately + right_now - 0.08), if that is above 0 and three of the item's
--               users came after the fit. The fit's own trends have counted any earlier burst.
--
-- A user counts once for an item and an item needs two users, so repeated hits make no trend.
-- It leads if lately + right_now is 0.015 or more, which keeps the rows few.
-- A rating is a like from the middle of the scale up.
with likes as (
    -- Likes at the same time share their places.
    select
        newest.moment, newest.item_id, max(newest.rated_at) as rated_at,
        rank() over (partition by newest.moment order by max(newest.rated_at) desc) as first_place,
        count(*) over (partition by newest.moment order by max(newest.rated_at) desc) as last_place
    from newest_events as newest
    cross join rating_scale as scale
    where newest.weight > 0 or 2 * newest.rating >= scale.lowest + scale.highest
    group by
        newest.moment, newest.item_id, newest.user_id,
        case when newest.user_id is null then newest.basket_id end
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
where grade(lately + right_now) >= grade(0.015)
