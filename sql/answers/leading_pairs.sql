-- Each scored user with the depth items that have the highest base scores.
-- Input: scored_users (user_id, purpose), from the model.
select scored_users.user_id, item.item_id
from scored_users
inner join fallback_items as item on scored_users.purpose = item.purpose
where item.tier = 1 and item.place <= :depth
