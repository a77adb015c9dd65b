-- One row per pair: one predictor's rating, or the mean that it falls back on.
-- Input: raw_predictions, ../../answers/rating_predictions.sql for that model.
select
    cast(:model as varchar) as model, user_id, item_id, raw_score as value, support,
    case when source = 'model' then 1 else 0 end as scored
from raw_predictions
