-- For each user, enough items from the top of an order that depth are left once the
-- taken ones are removed. This keeps lists from costing users × items.
-- Inputs: likely_items (item_order.sql), taken (user_id, item_id).
with skips as (
    select request.user_id, count(taken.item_id) as n_taken
    from request
    left join taken on request.user_id = taken.user_id
    group by request.user_id
)

select skips.user_id, likely_items.item_id, likely_items.merit
from skips
inner join likely_items on likely_items.place <= skips.n_taken + :depth
