-- The occasions of the users in request.
select * from occasions
where user_id in (select request.user_id from request)
