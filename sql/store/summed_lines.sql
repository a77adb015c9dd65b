-- One row per line of the log: a user's item in one basket, at one time and of
-- one type. Returns stay apart from purchases. A rating has a line, with no
-- count, only to keep its basket or type.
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
