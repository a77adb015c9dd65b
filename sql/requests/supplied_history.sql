-- A caller's history as user events. Its numbers are ratings where the data has ratings,
-- and counts where it has none. Input: supplied (user_id, item_id, value, turn).
select
    supplied.user_id, supplied.item_id,
    case when scale.lowest is not null then supplied.value end as rating,
    cast(null as timestamp) as rated_at, cast(null as varchar) as event,
    case
        when scale.lowest is null then coalesce(supplied.value, 1)
        when supplied.value is null then 1
    end as weight,
    supplied.turn
from supplied
cross join rating_scale as scale
