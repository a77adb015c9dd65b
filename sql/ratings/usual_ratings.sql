-- One row per distinct rating, without the strays. A stray is a rare, extreme rating, such as a 45
-- among stars.
-- Set aside the lowest and the highest thousandth of the ratings (and at least one of each, once
-- there are 20). Let low and high be the ends of the rest. A rating is a stray if it lies outside
-- them by at least
--   max(high - low, |low|, |high|, 5)
with tallies as (
    -- One row per value of a rating, with how many ratings lie between it and the nearer end.
    select
        rating, sum(count(*)) over () as n,
        least(
            sum(count(*)) over (order by rating asc nulls first),
            sum(count(*)) over (order by rating desc)
        ) as place
    from ratings
    where rating is not null
    group by rating
),

bulk as (
    select min(rating) as low, max(rating) as high from tallies
    where n < 20 or place > 1 + n / 1000
)

select tallies.rating
from tallies
cross join bulk
where
    greatest(bulk.low - tallies.rating, tallies.rating - bulk.high)
    < greatest(bulk.high - bulk.low, abs(bulk.low), abs(bulk.high), 5)
