-- shortlist.sql under allow: each user's allowed items, with what they score as fallback items.
-- Inputs: allowed_pairs (user_id, item_id) and
-- fallback_order (purpose, item_id, tier, base_score, support, place).
with pairs as (
    select distinct user_id, item_id from allowed_pairs
    where user_id in (select shortlist_users.user_id from shortlist_users)
)

select users.user_id, users.user_base, item.item_id, item.tier, item.base_score, item.support
from shortlist_users as users
inner join pairs on users.user_id = pairs.user_id
inner join fallback_order as item
    on users.purpose = item.purpose and pairs.item_id = item.item_id and users.depth >= item.place
