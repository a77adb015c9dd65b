-- One row per row of the source, with its type in lower case. An event of a type
-- needs no count. Where the type counts against the item, as a refund does, a
-- minus sign says the same again. Input: event_weights (event, weight).
-- Also source_rows (the user's table under our column names).
select
    source_rows.user_id,
    source_rows.item_id,
    source_rows.rating,
    source_rows.rated_at,
    case
        when event_weights.weight < 0 then abs(coalesce(source_rows.quantity, 1))
        else coalesce(source_rows.quantity, 1)
    end as quantity,
    source_rows.basket_id,
    source_rows.seq,
    nullif(lower(trim(source_rows.event)), '') as event
from source_rows
left join event_weights on lower(trim(source_rows.event)) = event_weights.event
