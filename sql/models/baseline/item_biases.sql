-- One row per item: its bias, which is how far its ratings lie above what the overall mean and the
-- users' biases predict. item_damping pulls the bias of an item with few ratings toward 0.
-- The two kinds of bias are estimated in turns, so user_biases is the previous round's, and is
-- empty in the first. Elsewhere this name stands for the last round.
select
    rated.item_id,
    sum(rated.rating - overall.mean_rating - coalesce(user_biases.bias, 0))
    / (count(*) + :item_damping) as bias
from rated
cross join overall
left join user_biases on rated.user_id = user_biases.user_id
group by rated.item_id
