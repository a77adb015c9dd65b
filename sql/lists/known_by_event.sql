-- known.sql under exclude_events: only those types keep an item out and, unless
-- include_rated, a rating or an interaction without a type. So do events that add up to
-- a dislike. Input: barring (event).
select user_id, item_id from history
where event in (select barring.event from barring) or (event is null and not :include_rated)
union all
select user_id, item_id from history
group by user_id, item_id
having grade(sum(weight)) < 0
