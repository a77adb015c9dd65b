-- One row per user: their bias, which is how far their ratings lie above what the overall mean and
-- the items' biases predict. user_damping pulls the bias of a user with few ratings toward 0.
-- The two kinds of bias are estimated in turns. Elsewhere this name stands for the last round, or
-- for the same formula over the ratings of the users who are asked about.
select
    rated.user_id,
    sum(rated.rating - overall.mean_rating - coalesce(item_biases.bias, 0))
    / (count(*) + :user_damping) as bias
from rated
cross join overall
left join item_biases on rated.item_id = item_biases.item_id
group by rated.user_id
