-- One row per line to keep, out of the load's lines and the stored lines of the same users and
-- items. A loaded line replaces a stored one that it certainly repeats. The setting counts decides
-- the other matches: 'add' keeps both lines and 'replace' keeps the loaded one. It is 'keep' when
-- this very load was stored before, and then the stored line stays.
-- Input: loaded_lines (the load's lines).
with outcomes as (
    select
        loaded_seq,
        old_seq,
        :counts = 'replace' or (:counts = 'add' and is_repeat) as is_replaced,
        :counts = 'keep' as is_kept
    from judged_lines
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
