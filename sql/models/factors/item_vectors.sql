-- One row per item: its vector, as an array. With the words "item" and "user" exchanged, this file
-- gives the users' vectors. The inner product of a user's vector and an item's is the raw_score.
-- Inputs: item_factors (item_id, dimension, value).
select item_id, array_agg(value order by dimension) as vector
from item_factors
group by item_id
