-- own_occasions for one user. An equality reaches the tables under any view, where a join may not.
select * from occasions
where user_id = :user
