-- The ratings of the users who are asked about, as they are now.
select user_id, item_id, rating from history
where rating is not null
