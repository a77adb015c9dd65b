-- The shortlist of a single user from the caller's candidates. One that nobody has yet comes
-- after all the others.
-- Inputs: offered (item_id) and fallback_order (purpose, item_id, tier, base_score, support).
select
    users.user_id, users.user_base, offered.item_id, coalesce(item.tier, 2) as tier,
    coalesce(item.base_score, :unknown_score) as base_score, coalesce(item.support, 0) as support
from shortlist_users as users
cross join offered
left join fallback_order as item on users.purpose = item.purpose and offered.item_id = item.item_id
