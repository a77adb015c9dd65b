-- One row per purpose and item. The prior multiplies everything that speaks for the item: it is
-- the product of the item's measures, such as its popularity, each raised to its weight. The
-- base score is what the item scores when nothing speaks for it.
-- Inputs: item_measures (item_id, name, value) and auto_weights (purpose, name, weight).
with priors as (
    select weights.purpose, measure.item_id, exp(sum(weights.weight * ln(measure.value))) as prior
    from item_measures as measure
    inner join auto_weights as weights on measure.name = weights.name
    group by weights.purpose, measure.item_id
)

select
    priors.purpose, priors.item_id, item_signals.n_users, priors.prior,
    base.weight * priors.prior as base_score
from priors
inner join item_signals on priors.item_id = item_signals.item_id
inner join auto_weights as base on priors.purpose = base.purpose and base.name = 'base'
