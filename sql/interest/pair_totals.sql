-- One row per user and item: the rating, the time of the latest event, and the total weight of
-- the interactions. An event of weight 0, such as an impression or a rating that a later
-- dislike overruled, gives the pair a row and nothing else.
-- Where each user and item has a single event, this name stands for user_events itself.
select
    user_id, item_id,
    max(case when weight is null then rating end) as rating,
    max(case when weight is null or weight <> 0 then rated_at end) as rated_at,
    sum(weight) as weight
from all_user_events
group by user_id, item_id
