-- own_events for one user. An equality reaches the tables under any view, where a join may not.
select * from user_events
where user_id = :user
