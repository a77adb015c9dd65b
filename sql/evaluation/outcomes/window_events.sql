-- One row per list and per event of its user in the :days after it, with whether the event's item
-- was on that list. All that a user does with one item at one moment is one event, so a purchase
-- that comes with a rating is not counted twice.
-- Input: counted_user_events (liked_user_events.sql or ../user_events_of_types.sql).
with taken as (
    select distinct
        cast(user_id as varchar) as user_id,
        cast(item_id as varchar) as item_id,
        in_seconds(rated_at) as taken_at
    from counted_user_events
    where in_seconds(rated_at) > (select min(sent_lists.sent_at) from sent_lists)
)

select
    lists.user_id,
    lists.sent_at,
    case when listed.item_id is null then 0 else 1 end as hit
from sent_lists as lists
inner join taken
    on
        lists.user_id = taken.user_id
        and lists.sent_at < taken.taken_at
        and lists.sent_at + :days * 86400 >= taken.taken_at
left join sent_items as listed
    on
        lists.user_id = listed.user_id
        and lists.sent_at = listed.sent_at
        and taken.item_id = listed.item_id
