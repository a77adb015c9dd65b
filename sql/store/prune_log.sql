-- Delete the logged lines of users and items whose row was deleted from ratings with plain SQL.
-- Otherwise a new row for that user and item would bring the old events back. Purchases that were
-- returned in full have no row in ratings either, but their lines stay.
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
