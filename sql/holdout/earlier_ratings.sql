-- The ratings among the earlier user events.
select user_id, item_id, rating, rated_at, weight as quantity from earlier_user_events
where rating is not null
