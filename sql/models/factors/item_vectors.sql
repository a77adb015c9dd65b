-- One row per item: its vector as an array. The inner product of a user's and an item's is the
-- raw_score. Input: item_factors (item_id, dimension, value).
select item_id, array_agg(value order by dimension) as vector
from item_factors
group by item_id
