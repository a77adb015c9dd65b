-- The typed rows, without a minus sign that only repeats what the type says. A refund with a
-- count of -2 is a refund of two units, and not the return of a refund.
-- Inputs: typed_rows and event_weights (event, weight).
select
    typed_rows.user_id,
    typed_rows.item_id,
    typed_rows.rating,
    typed_rows.rated_at,
    case
        when event_weights.weight < 0 then abs(typed_rows.quantity)
        else typed_rows.quantity
    end as quantity,
    typed_rows.basket_id,
    typed_rows.seq,
    typed_rows.event
from typed_rows
left join event_weights on typed_rows.event = event_weights.event
