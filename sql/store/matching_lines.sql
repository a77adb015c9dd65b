-- One row per loaded line and stored line that may be the same line. The two have the same
-- owner, item and type, and neither their baskets nor their times differ. A loaded count with
-- no time may be the total of lines that have one, so it matches all of those.
-- is_identified: they share a basket or a time of day. A date alone identifies nothing.
-- is_equal: they have the same time and the same count.
-- Input: loaded_lines (the load's lines).
select
    loaded_lines.seq as loaded_seq,
    old_lines.seq as old_seq,
    loaded_lines.user_id,
    loaded_lines.item_id,
    loaded_lines.rated_at,
    loaded_lines.quantity,
    old_lines.quantity as old_quantity,
    coalesce(
        loaded_lines.basket_id = old_lines.basket_id, has_clock(loaded_lines.rated_at)
    ) as is_identified,
    loaded_lines.rated_at is not distinct from old_lines.rated_at
    and grade(loaded_lines.quantity - old_lines.quantity) = 0 as is_equal
from loaded_lines
inner join old_lines
    on
        loaded_lines.item_id = old_lines.item_id
        and line_owner(loaded_lines.user_id, loaded_lines.basket_id)
        = line_owner(old_lines.user_id, old_lines.basket_id)
        and coalesce(sign(loaded_lines.quantity), 0) = coalesce(sign(old_lines.quantity), 0)
where
    (old_lines.event is null or old_lines.event = loaded_lines.event)
    and coalesce(loaded_lines.basket_id = old_lines.basket_id, true)
    and coalesce(
        loaded_lines.rated_at = old_lines.rated_at,
        loaded_lines.basket_id = old_lines.basket_id,
        loaded_lines.rated_at is null
        and (loaded_lines.basket_id is null or old_lines.rated_at is null)
    )
