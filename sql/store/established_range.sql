-- One row, once 20 ratings are stored and they differ: their range, and the bounds within which a
-- new rating could be on the same scale. The bounds are wide, because a table of only 4s and 5s
-- must still accept a 1.
with observed as (
    select
        min(rating) as lowest,
        max(rating) as highest,
        greatest(max(rating) - min(rating), 0.9 * max(abs(rating))) as reach
    from ratings
    having count(rating) >= 20 and min(rating) < max(rating)
)

select
    lowest,
    highest,
    lowest - reach as lower_bound,
    highest + reach as upper_bound
from observed
