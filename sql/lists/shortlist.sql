-- For each user, the first of their fallback items. Reading only these keeps the cost of lists
-- from being users × items.
-- Input: fallback_order (purpose, item_id, tier, base_score, support, place).
select
    users.user_id, users.user_base, item.item_id, item.tier, item.base_score, item.support
from shortlist_users as users
inner join fallback_order as item on users.purpose = item.purpose and users.depth >= item.place
