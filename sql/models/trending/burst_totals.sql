-- One row per user and item that has had a burst since the fit. The burst is added to the item's
-- base score, which is 0 if the fit never saw it.
select user_id, item_id, burst as raw_score, 0 as support, 1 as factor
from user_shares
where grade(burst) > 0
