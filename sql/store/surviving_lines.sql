-- One row per line that is left once a load's lines meet the stored ones. A line
-- that is certainly repeated is replaced. For the others, counts is 'add' or
-- 'replace'; it is 'keep' for a load that was stored before.
-- Input: loaded_lines (the load's lines).
with outcomes as (
    select
        loaded_seq,
        old_seq,
        :counts = 'replace' or (:counts = 'add' and is_certain) as is_replaced,
        :counts = 'keep' as is_kept
    from matching_lines
)

select
    old_lines.user_id,
    old_lines.item_id,
    old_lines.basket_id,
    old_lines.rated_at,
    old_lines.event,
    old_lines.quantity,
    cast(null as double) as rating
from old_lines
where
    not exists (
        select 1 from outcomes
        where outcomes.old_seq = old_lines.seq and outcomes.is_replaced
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
    select 1 from outcomes
    where outcomes.loaded_seq = loaded_lines.seq and outcomes.is_kept
)
