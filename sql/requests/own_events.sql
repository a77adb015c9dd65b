-- The events of the users in request.
select * from user_events
where user_id in (select request.user_id from request)
