-- One row per loaded count that could either add to a stored count or replace it, so that the
-- load must ask. There is no doubt about an equal count in a newer export of the same data. Such
-- an export is known by holding all that is stored: every line of the days that it covers or,
-- if it has no dates, every user and item that has a count.
-- Input: loaded_lines (the load's lines).
with uncertain as (
    select * from judged_lines
    where not is_repeat
),

covered_days as (
    select
        min(rated_at) as first_day,
        max(rated_at) as last_day
    from loaded_lines
),

missing_lines as (
    select event_log.item_id
    from event_log
    cross join covered_days
    where
        event_log.rated_at between covered_days.first_day and covered_days.last_day
        and not has_clock(event_log.rated_at)
        and event_log.user_id is not null
        and event_log.quantity is not null
        and not exists (
            select 1 from loaded_lines
            where
                loaded_lines.user_id = event_log.user_id
                and loaded_lines.item_id = event_log.item_id
                and loaded_lines.rated_at = event_log.rated_at
                and sign(loaded_lines.quantity) = sign(event_log.quantity)
                and (event_log.event is null or loaded_lines.event = event_log.event)
        )
),

matched_pairs as (
    select distinct
        user_id,
        item_id
    from uncertain
)

select
    uncertain.user_id,
    uncertain.item_id,
    uncertain.old_quantity,
    uncertain.quantity
from uncertain
where
    not uncertain.is_equal
    or (uncertain.rated_at is not null and exists (select 1 from missing_lines))
    or (
        uncertain.rated_at is null
        and (select count(*) from matched_pairs) < (
            select count(*) from ratings
            where row_count(ratings.quantity, ratings.rating) > 0
        )
    )
