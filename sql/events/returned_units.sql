-- One row per line of an order, with how many of its units were sent back. A return is a line
-- with a negative quantity, and cancels the buyer's latest purchases of the item before it.
--
-- To find those, keep a running total of the units. A purchase has been returned by as much as
-- that total later drops below where the purchase left it. A guest has no id, so a guest's
-- return cancels only purchases in the same basket.
-- Inputs: usable_events, or the lines that a load is about to store.
with running as (
    select
        user_id, item_id, rating, rated_at, quantity, basket_id, seq, event,
        case when user_id is null then basket_id end as guest,
        sum(quantity) over (
            partition by user_id, item_id, event, case when user_id is null then basket_id end
            order by rated_at asc nulls first, sign(quantity) desc, basket_id asc nulls first
            rows between unbounded preceding and current row
        ) as total
    from usable_events
)

select
    user_id, item_id, rating, rated_at, quantity, basket_id, seq, event,
    case
        when quantity > 0
            then least(quantity, total - min(total) over (
                partition by user_id, item_id, event, guest
                order by rated_at desc, sign(quantity) asc nulls first, basket_id desc, total desc
            ))
    end as returned
from running
