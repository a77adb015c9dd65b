-- One row per stored line whose owner and item also occur in the load. The part of a stored count
-- that is not in the log counts as one more line.
-- Input: loaded_lines (the load's lines).
with stored_lines as (
    select
        user_id,
        item_id,
        basket_id,
        rated_at,
        event,
        quantity,
        returned
    from event_log
    union all
    select
        user_id,
        item_id,
        null as basket_id,
        rated_at,
        null as event,
        quantity,
        null as returned
    from unlogged_counts
    where grade(quantity) > 0
)

select
    stored_lines.*,
    row_number() over () as seq
from stored_lines
where exists (
    select 1 from loaded_lines
    where
        loaded_lines.item_id = stored_lines.item_id
        and line_owner(loaded_lines.user_id, loaded_lines.basket_id)
        = line_owner(stored_lines.user_id, stored_lines.basket_id)
)
