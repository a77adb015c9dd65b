-- One row, once there are enough ratings to tell: their range, and the bounds of
-- what could be on the same scale. Those are wide, since 4s and 5s may yet meet a 1.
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
