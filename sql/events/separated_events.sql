-- The events of a source that has ratings, in the shape that a load stores: one row for the
-- rating that counts of each user and item, and one row per interaction. A rated row that has
-- a basket or a type of event is an interaction as well.
-- Inputs: resolved_ratings (latest_ratings.sql, first_ratings.sql or combined_events.sql).
select
    user_id,
    item_id,
    rating,
    rated_at,
    cast(null as double) as quantity,
    cast(null as varchar) as basket_id,
    cast(null as varchar) as event
from resolved_ratings
where rating is not null
union all
select
    user_id,
    item_id,
    cast(null as double) as rating,
    rated_at,
    quantity,
    basket_id,
    event
from events
where rating is null or basket_id is not null or event is not null
