-- One row per rating, which has no weight, and per occasion of an interaction,
-- which has no rating. A guest's has no user.
select
    user_id,
    item_id,
    rating,
    rated_at,
    cast(null as varchar) as basket_id,
    cast(null as varchar) as event,
    cast(null as double) as weight
from combined_events
where rating is not null
union all
select
    user_id,
    item_id,
    rating,
    rated_at,
    basket_id,
    event,
    weight
from weighed_interactions
