-- One row per held-out rating and model of a blend: the model's error, which is its prediction
-- minus the rating.
-- Inputs: model_values (as in ../blend_scores.sql, but computed without the held-out rows).
select held.user_id, held.item_id, model_values.model, model_values.value - held.rating as value
from held_out_ratings as held
inner join model_values
    on held.user_id = model_values.user_id and held.item_id = model_values.item_id
