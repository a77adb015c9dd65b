-- The ratings among the earlier occasions.
select user_id, item_id, rating, rated_at, weight as quantity from earlier_occasions
where rating is not null
