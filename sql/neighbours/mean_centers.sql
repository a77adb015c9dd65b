-- One row per item, for center = mean: its center is its mean rating, and its spread is 1.
select item_id, mean_rating as center, 1 as spread from item_means
