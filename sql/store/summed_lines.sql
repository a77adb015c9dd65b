-- One row per line. A line is the sum of the rows with the same user, item, basket, time and type.
-- Returns are summed apart from purchases. A rating gets a line, without a count, only if it has a
-- basket or a type to record.
select
    row_number() over () as seq,
    user_id,
    item_id,
    basket_id,
    rated_at,
    event,
    cast(null as double) as rating,
    sum(quantity) as quantity,
    cast(null as double) as returned
from events
where rating is null or basket_id is not null or event is not null
group by user_id, item_id, basket_id, rated_at, event, sign(quantity)
