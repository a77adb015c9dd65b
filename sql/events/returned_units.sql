-- One row per line, with how many of its units were sent back. A return, which
-- has a negative quantity, cancels the buyer's latest purchases before it. So a
-- purchase loses as much as the running total later falls below its own.
-- A guest is known only within one basket.
with owned as (
    select
        usable_events.*,
        case when usable_events.user_id is null then usable_events.basket_id end as guest
    from usable_events
),

numbered as (
    select
        owned.*,
        row_number() over (
            partition by owned.user_id, owned.item_id, owned.event, owned.guest
            order by owned.rated_at asc nulls first, sign(owned.quantity) desc, owned.basket_id asc
        ) as place
    from owned
),

running as (
    select
        numbered.*,
        sum(numbered.quantity) over (
            partition by numbered.user_id, numbered.item_id, numbered.event, numbered.guest
            order by numbered.place asc nulls first
        ) as total
    from numbered
)

select
    user_id,
    item_id,
    rating,
    rated_at,
    quantity,
    basket_id,
    seq,
    event,
    case
        when quantity > 0
            then least(quantity, total - min(total) over (
                partition by user_id, item_id, event, guest order by place desc
            ))
    end as returned
from running
