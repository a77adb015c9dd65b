-- One row per event on one side of a split: held out, or for training.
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
where held_out = :held_out
