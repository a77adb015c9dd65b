-- One row per ordered item pair: the adjusted cosine of their ratings, which is the cosine once
-- each user's mean has been subtracted (Sarwar et al. 2001).
-- In item_knn, this name stands for whichever similarity its settings choose (see ../neighbours/).
with centered_ratings as (
    select ratings.user_id, ratings.item_id, ratings.rating - user_means.mean_rating as rating
    from ratings
    inner join user_means on ratings.user_id = user_means.user_id
    where ratings.rating is not null
),

norms as (
    select item_id, sqrt(sum(rating * rating)) as norm
    from centered_ratings
    group by item_id
),

shared_ratings as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id,
        sum(one.rating * other.rating) as product, count(*) as support
    from centered_ratings as one
    inner join centered_ratings as other
        on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
)

select
    pair.item_id, pair.other_item_id,
    pair.product / nullif(one_norm.norm * other_norm.norm, 0) as similarity, pair.support
from shared_ratings as pair
inner join norms as one_norm on pair.item_id = one_norm.item_id
inner join norms as other_norm on pair.other_item_id = other_norm.item_id
where grade(one_norm.norm) > 0 and grade(other_norm.norm) > 0
