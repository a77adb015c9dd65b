-- One row per item: center its ratings on their mean.
select item_id, mean_rating as center, 1 as spread from item_means
