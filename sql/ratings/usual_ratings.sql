-- One row per value that ratings have, but for strays: a very few that lie further
-- from all the others than those are wide or large, as a 45 does among stars.
with tallies as (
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
