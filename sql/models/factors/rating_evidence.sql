-- One row per rating, as least squares takes it: a target to come close to, with a weight of 1.
select user_id, item_id, rating as target, cast(1 as double) as weight from rated
