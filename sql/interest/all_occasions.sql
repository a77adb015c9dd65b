-- The occasions, with each guest's basket standing in for a user.
-- Where there are no baskets, this step is left out.
select
    coalesce(cast(user_id as varchar), 'basket ' || basket_id) as user_id,
    item_id, rating, rated_at, basket_id, event, weight
from occasions
