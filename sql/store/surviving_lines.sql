-- One row per line that is left once a load's lines meet the stored ones. A line
-- that is certainly repeated is replaced. For the others, counts is 'add' or
-- 'replace'; it is 'keep' for a load that was stored before.
select
    old_lines.user_id,
    old_lines.item_id,
    old_lines.basket_id,
    old_lines.rated_at,
    old_lines.event,
    old_lines.quantity,
    cast(null as double) as rating
from old_lines
where not exists (
    select 1 from matching_lines
    where
        matching_lines.old_seq = old_lines.seq
        and (:counts = 'replace' or (:counts = 'add' and matching_lines.is_certain))
)
union all
select
    loaded_lines.user_id,
    loaded_lines.item_id,
    loaded_lines.basket_id,
    loaded_lines.rated_at,
    loaded_lines.event,
    loaded_lines.quantity,
    loaded_lines.rating
from loaded_lines
where not exists (
    select 1 from matching_lines
    where matching_lines.loaded_seq = loaded_lines.seq and :counts = 'keep'
)
