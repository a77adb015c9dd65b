-- One row per event, for orders that have no users: each basket is numbered and stands for a user.
select
    dense_rank() over (order by bytewise(basket_id)) as user_id,
    item_id,
    rating,
    rated_at,
    quantity,
    basket_id,
    seq,
    event
from events
