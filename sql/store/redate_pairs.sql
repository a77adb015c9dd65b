-- Set the time of each given row without a rating to that of its latest interaction that was not
-- returned. Input: incoming (user_id, item_id).
update :ratings_table as kept
set
    rated_at = (
        select max(usable_time(event_log.rated_at)) from event_log
        where
            event_log.user_id = kept.user_id
            and event_log.item_id = kept.item_id
            and grade(kept_units(event_log.quantity, event_log.returned)) > 0
    )
where
    kept.rating is null
    and exists (
        select 1 from incoming
        where incoming.user_id = kept.user_id and incoming.item_id = kept.item_id
    )
