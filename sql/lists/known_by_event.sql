-- known.sql under exclude_events: only those types keep an item out and, unless
-- include_rated, a rating or an interaction without a type. Input: barring (event).
select user_id, item_id from history
where event in (select barring.event from barring) or (event is null and not :include_rated)
