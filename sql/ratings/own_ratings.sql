-- One row per rating by the users who are asked about. It is read from their history, so it
-- includes the ratings that came after the fit.
select user_id, item_id, rating from history
where rating is not null
