-- Write a load's lines to the event log. A plain count, with no basket, time, type or return, is
-- left out, because ratings already holds it.
-- Input: new_lines (the lines to be logged).
insert into :log_table (user_id, item_id, basket_id, rated_at, event, quantity, returned)
select
    user_id,
    item_id,
    basket_id,
    rated_at,
    event,
    quantity,
    nullif(returned, 0) as returned
from new_lines
where
    basket_id is not null or rated_at is not null or event is not null
    or quantity < 0 or returned > 0
order by user_id, item_id
