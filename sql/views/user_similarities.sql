-- One row per ordered user pair: the correlation of their ratings. If either has fewer than
-- min_support ratings, it is instead the cosine of the sets of items that they bought or used.
-- In user_knn, this name stands for whichever similarity its settings choose (see ../neighbours/).
with shared_ratings as (
    -- Sum over pairs.
    select
        one.user_id, other.user_id as other_user_id, count(*) as support,
        sum(one.rating * other.rating) as product,
        sum(one.rating) as total, sum(other.rating) as other_total,
        sum(one.rating * one.rating) as squares, sum(other.rating * other.rating) as other_squares
    from ratings as one
    inner join ratings as other on one.item_id = other.item_id and one.user_id <> other.user_id
    where one.rating is not null and other.rating is not null
    group by one.user_id, other.user_id
),

moments as (
    select
        user_id, other_user_id, support, squares, other_squares,
        support * product - total * other_total as covariance,
        support * squares - total * total as spread,
        support * other_squares - other_total * other_total as other_spread
    from shared_ratings
    where support >= :min_support
),

correlations as (
    -- Pearson's correlation over the items that both rated. It is absent when one
    -- side's variance is only rounding noise.
    select
        user_id, other_user_id,
        covariance / nullif(sqrt(abs(spread * other_spread)), 0) as similarity, support
    from moments
    where
        spread > 1e-12 * support * (squares + 1)
        and other_spread > 1e-12 * support * (other_squares + 1)
),

purchases as (
    select user_id, item_id, count(*) over (partition by user_id) as n_items
    from user_events
    where user_id is not null and rating is null
    group by user_id, item_id
    having sum(weight) > 0
),

raters as (
    select user_id from ratings
    group by user_id
    having count(rating) >= :min_support
),

shared_purchases as (
    -- The cosine of two sets of items.
    select
        one.user_id, other.user_id as other_user_id,
        count(*) / sqrt(cast(one.n_items * other.n_items as double)) as similarity,
        count(*) as support
    from purchases as one
    inner join purchases as other on one.item_id = other.item_id and one.user_id <> other.user_id
    group by one.user_id, other.user_id, one.n_items, other.n_items
)

select user_id, other_user_id, similarity, support from correlations
union all
select user_id, other_user_id, similarity, support from shared_purchases
where
    user_id not in (select raters.user_id from raters)
    or other_user_id not in (select raters.user_id from raters)
