-- One row per user and item: the mean of all ratings, the user's bias and the item's.
-- Input: corrections (user_id, item_id, raw_score, support, factor), which another
-- model adds. The baseline's own are 0.
-- Also own_biases (user_biases.sql over own_ratings).
select
    corrections.user_id, corrections.item_id, corrections.support, corrections.factor,
    overall.mean_rating + own_biases.bias + item_biases.bias + corrections.raw_score as raw_score
from corrections
cross join overall
inner join own_biases on corrections.user_id = own_biases.user_id
inner join item_biases on corrections.item_id = item_biases.item_id
