-- One row per item: how many users have it in the training rows.
select item_id, count(*) as n_users from ratings
group by item_id
