-- The terms of ../slope_one_scores.sql for bipolar Slope One. For an item that the user rated above
-- their own mean, the deviation comes only from users who rated both items above theirs. For one
-- that they rated below it, the deviation comes only from users who rated both below.
-- Inputs: own_sided_ratings (sided_ratings.sql for the users who are asked about).
with shared_ratings as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id, count(*) as support,
        sum(one.high * other.high) as n_high, sum(one.low * other.low) as n_low,
        sum(one.high * other.high * (one.rating - other.rating)) as high_difference,
        sum(one.low * other.low * (one.rating - other.rating)) as low_difference
    from sided_ratings as one
    inner join sided_ratings as other
        on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
),

same_side as (
    select
        own.user_id, pair.item_id, pair.other_item_id as other_id, own.rating,
        own.high * pair.n_high + own.low * pair.n_low as support,
        own.high * pair.high_difference + own.low * pair.low_difference as difference
    from own_sided_ratings as own
    inner join shared_ratings as pair on own.item_id = pair.other_item_id
)

select
    user_id, item_id, other_id, support,
    support as weight, rating + difference / nullif(support, 0) as value
from same_side
where support > 0
