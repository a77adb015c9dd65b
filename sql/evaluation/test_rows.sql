-- One row per held-out user and item. A pair that is also in the training rows is a repeat, and
-- is tested only if :repeats is true.
-- Input: held_ratings (the held-out rows of ratings).
select
    held_ratings.user_id,
    held_ratings.item_id,
    held_ratings.rating
from held_ratings
left join ratings
    on held_ratings.user_id = ratings.user_id and held_ratings.item_id = ratings.item_id
where :repeats or ratings.user_id is null
