-- One row: a hash of those lines of a load that have neither a basket nor a time of day.
-- Input: loaded_lines (the load's lines).
select
    sum(
        row_hash(cast(user_id as varchar), cast(item_id as varchar), rated_at, event, quantity)
    ) as digest
from loaded_lines
where basket_id is null and not has_clock(rated_at)
