-- One row per user and item, for one rating model in a blend: its predicted rating. Where the model
-- has no prediction, the value is the mean that it falls back on, and scored is 0.
-- Inputs: raw_predictions (../../answers/rating_predictions.sql for that model).
select
    cast(:model as varchar) as model, user_id, item_id, raw_score as value, support,
    case when source = 'model' then 1 else 0 end as scored
from raw_predictions
