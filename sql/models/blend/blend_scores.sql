-- One row per user and item that at least one of the blend's models scores: the weighted mean of
-- the models' values.
-- Inputs: model_values (predicted_values.sql or scaled_values.sql, for every model together) and
-- blend_weights (model, weight; the weights add up to 1).
with terms as (
    select
        each_model.model as kind, each_model.user_id, each_model.item_id,
        nullif(each_model.item_id, each_model.item_id) as other_id,
        blend_weights.weight, each_model.value, each_model.support, each_model.scored
    from model_values as each_model
    inner join blend_weights on each_model.model = blend_weights.model
    where blend_weights.weight > 0
)

select user_id, item_id, sum(weight * value) as raw_score, max(support) as support, 1 as factor
from terms
group by user_id, item_id
having max(scored) = 1
