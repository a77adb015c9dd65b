-- One row per user and item:
--
--   score = prior × (base + the weighted signals from the user's items) + the newest rows' part
--
-- Multiplied out, that is the item's base score plus the total of auto_totals.sql. An item that
-- the fit never saw has no prior, so only the newest rows speak for it.
-- Inputs: padded_totals (user_id, item_id, raw_score, support; that total or else 0).
select
    total.user_id, total.item_id, coalesce(item.base_score, 0) + total.raw_score as raw_score,
    total.support, 1 as factor, total.raw_score as correction
from padded_totals as total
inner join auto_users on total.user_id = auto_users.user_id
left join auto_priors as item on total.item_id = item.item_id and auto_users.purpose = item.purpose
where item.item_id is not null or total.support > 0
