-- One row per event on one side of a split: held out, or for training. A guest's is for
-- training, unless it is held out by its time.
-- Input: split_events (a split's events, with held_out).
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
