-- One row per ordered item pair: the cosine of their ratings, over only the users who rated both.
-- For the similarity pearson_baseline, rated is bound to the baseline's residuals.
with shared_ratings as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id, count(*) as support,
        sum(one.rating * other.rating) as product,
        sum(one.rating * one.rating) as squares, sum(other.rating * other.rating) as other_squares
    from rated as one
    inner join rated as other on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
)

select
    item_id, other_item_id,
    product / nullif(sqrt(abs(squares * other_squares)), 0) as similarity, support
from shared_ratings
where grade(squares) > 0 and grade(other_squares) > 0
