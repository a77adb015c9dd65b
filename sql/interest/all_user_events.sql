-- The user events, with each guest's basket treated as a user of its own, so that guests' orders
-- link items too. Where the data has no baskets, this name stands for user_events itself.
select
    coalesce(cast(user_id as varchar), 'basket ' || basket_id) as user_id,
    item_id, rating, rated_at, basket_id, event, weight
from user_events
