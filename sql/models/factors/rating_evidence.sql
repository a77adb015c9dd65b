-- One row per rating, in the form that weighted least squares needs: the rating is the target to
-- come close to, and every rating has a weight of 1.
select user_id, item_id, rating as target, cast(1 as double) as weight from rated
