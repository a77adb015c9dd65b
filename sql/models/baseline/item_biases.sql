-- One row per item: how far its ratings lie above the mean and their users' biases,
-- damped. This and user_biases take turns for some rounds.
select
    rated.item_id,
    sum(rated.rating - overall.mean_rating - coalesce(user_biases.bias, 0))
    / (count(*) + :item_damping) as bias
from rated
cross join overall
left join user_biases on rated.user_id = user_biases.user_id
group by rated.item_id
