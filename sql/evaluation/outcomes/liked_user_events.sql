-- The user events that count as an outcome when hit_events is not given: all that speak for their
-- item. That leaves out dislikes, refunds and events of weight 0, such as impressions.
-- Input: event_strengths (../../interest/strengths.sql of each single user event).
select user_id, item_id, rated_at
from event_strengths
where grade(strength) > 0
