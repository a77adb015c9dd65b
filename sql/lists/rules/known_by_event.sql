-- known.sql under exclude_events. An item stays out of a user's list if they have an event of
-- one of those types with it, or if their events add up to a dislike. A rating or an event
-- without a type keeps it out too, unless include_rated.
-- Input: barring (event).
select user_id, item_id from history
where event in (select barring.event from barring) or (event is null and not :include_rated)
union all
select user_id, item_id from history
group by user_id, item_id
having grade(sum(weight)) < 0
