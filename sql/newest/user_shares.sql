-- One row per user who is asked about and item of newest_shares.sql, at that user's moment.
select user_moments.user_id, item.item_id, item.lately, item.right_now, item.burst
from user_moments
inner join newest_shares as item on user_moments.moment = item.moment
