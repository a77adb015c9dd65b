-- One row per ordered item pair: baskets with both, over baskets with either.
-- Input: counts, from cooccurrence_weights.sql.
select item_id, other_item_id, shared / (size + other_size - shared) as measure, support from counts
