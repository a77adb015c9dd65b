-- One row: a hash of a load's lines, by which the same load is known when it comes again.
-- Input: loaded_lines (the load's lines).
select
    sum(
        row_hash(
            cast(user_id as varchar),
            cast(item_id as varchar) || coalesce(' in basket ' || basket_id, ''),
            rated_at,
            event,
            quantity
        )
    ) as digest
from loaded_lines
