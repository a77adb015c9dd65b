-- One row per user and item whose count a load changes, with the difference. Storing a difference,
-- and not a total, keeps any interaction that another connection adds in the meantime.
-- Input: new_lines (the lines to be logged).
with changes as (
    select
        user_id,
        item_id,
        rated_at,
        kept_units(quantity, returned) as units
    from new_lines
    union all
    select
        user_id,
        item_id,
        null as rated_at,
        -kept_units(quantity, returned) as units
    from old_lines
)

select
    user_id,
    item_id,
    cast(null as double) as rating,
    coalesce(max(usable_time(rated_at)), max(rated_at)) as rated_at,
    case when grade(sum(units)) = 0 then 0 else sum(units) end as quantity
from changes
where user_id is not null and grade(units) <> 0
group by user_id, item_id
