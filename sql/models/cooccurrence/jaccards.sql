-- One row per ordered item pair: its Jaccard index, which is the number of baskets with both items
-- divided by the number with either.
-- Inputs: counts (the CTE in cooccurrence_weights.sql).
select item_id, other_item_id, shared / (size + other_size - shared) as measure, support from counts
