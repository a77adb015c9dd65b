-- A repeatable sample of about max_items rows from each user who has more, and all the rows of the
-- others. A user with n items adds n² pairs of items to a fit, and this bounds that work.
-- Under max_items = none, this name stands for its input.
-- Inputs: unsampled (user_id, item_id and any other columns).
with sampled_users as (
    select user_id, id_hash(user_id) as hashed, :max_items / count(*) as share
    from unsampled
    group by user_id
),

sampled_items as (
    select item_id, id_hash(item_id) as hashed
    from unsampled
    group by item_id
)

select unsampled.*
from unsampled
inner join sampled_users on unsampled.user_id = sampled_users.user_id
inner join sampled_items on unsampled.item_id = sampled_items.item_id
where (sampled_users.hashed * sampled_items.hashed) % 16777213 < sampled_users.share * 16777213
