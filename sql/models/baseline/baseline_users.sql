-- One row per user who is asked about and has ratings: the mean of all ratings plus their bias.
-- Input: own_biases (user_id, bias), which is user_biases.sql over their own ratings.
select own_biases.user_id, 'any' as purpose, overall.mean_rating + own_biases.bias as user_base
from own_biases
cross join overall
