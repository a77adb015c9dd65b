-- Delete the lines of pairs that plain SQL took out of ratings, before anything can
-- bring those pairs back. A pair that was sent back in full keeps its lines.
delete from :log_table as logged
where exists (
    select 1
    from event_log
    left join ratings
        on event_log.user_id = ratings.user_id and event_log.item_id = ratings.item_id
    where
        event_log.user_id = logged.user_id
        and event_log.item_id = logged.item_id
        and ratings.user_id is null
        and grade(coalesce(kept_units(event_log.quantity, event_log.returned), 1)) > 0
)
