-- One row per user: how far their ratings lie above the mean and their items' biases, damped.
select
    rated.user_id,
    sum(rated.rating - overall.mean_rating - coalesce(item_biases.bias, 0))
    / (count(*) + :user_damping) as bias
from rated
cross join overall
left join item_biases on rated.item_id = item_biases.item_id
group by rated.user_id
