-- One row per loaded line and stored line that it may repeat. A shared basket or
-- time of day makes that certain. A count with only a date may as well be one more
-- of that day, and a count with nothing may be the total of all the pair's lines.
-- Input: loaded_lines (the load's lines).
select
    loaded_lines.seq as loaded_seq,
    old_lines.seq as old_seq,
    loaded_lines.user_id,
    loaded_lines.item_id,
    loaded_lines.rated_at,
    loaded_lines.quantity,
    old_lines.quantity as old_quantity,
    loaded_lines.quantity is null or coalesce(
        loaded_lines.basket_id = old_lines.basket_id, has_clock(loaded_lines.rated_at)
    ) as is_certain
from loaded_lines
inner join old_lines
    on
        loaded_lines.item_id = old_lines.item_id
        and line_owner(loaded_lines.user_id, loaded_lines.basket_id)
        = line_owner(old_lines.user_id, old_lines.basket_id)
        and coalesce(sign(loaded_lines.quantity), 0) = coalesce(sign(old_lines.quantity), 0)
where
    (old_lines.event is null or old_lines.event = loaded_lines.event)
    and coalesce(
        loaded_lines.basket_id = old_lines.basket_id,
        loaded_lines.rated_at = old_lines.rated_at,
        loaded_lines.rated_at is null
        and (loaded_lines.basket_id is null or old_lines.rated_at is null)
    )
