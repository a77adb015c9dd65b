-- One row per rating: its residual, which is the rating minus the baseline's prediction of it. The
-- column is still called rating, so that any step that reads ratings can read residuals instead.
select
    rated.user_id, rated.item_id,
    rated.rating - overall.mean_rating - user_biases.bias - item_biases.bias as rating
from rated
cross join overall
inner join user_biases on rated.user_id = user_biases.user_id
inner join item_biases on rated.item_id = item_biases.item_id
