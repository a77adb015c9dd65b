-- One row per event on one side of a split: the held-out side if :held_out is true, and else the
-- training side. A split that goes by user leaves a guest's events unmarked, and they are trained
-- on. Input: split_events (a split's events, with held_out).
select
    user_id,
    item_id,
    rating,
    rated_at,
    quantity,
    basket_id,
    seq,
    event
from split_events
where coalesce(held_out, false) = :held_out
