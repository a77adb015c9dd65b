-- One row per held-out rating and model: how far off the model is.
-- Input: model_values, as in ../blend_scores.sql but from the earlier rows.
select held.user_id, held.item_id, model_values.model, model_values.value - held.rating as value
from held_out_ratings as held
inner join model_values
    on held.user_id = model_values.user_id and held.item_id = model_values.item_id
