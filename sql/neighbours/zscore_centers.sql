-- One row per item, for center = zscore: its center is its mean rating, and its spread is the
-- standard deviation of its ratings.
select
    rated.item_id, avg(rated.rating) as center,
    usable_spread(stddev_pop(rated.rating), max(overall.spread)) as spread
from rated
cross join overall
group by rated.item_id
