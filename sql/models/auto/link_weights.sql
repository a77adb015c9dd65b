-- One row per purpose and signal that has links and a weight above 0, beside the base weight.
-- Inputs: signals (signal_id, name, history_weight) and auto_weights (purpose, name, weight).
select
    weights.purpose, signals.signal_id, signals.name, signals.history_weight, weights.weight,
    base.weight as base
from signals
inner join auto_weights as weights on signals.name = weights.name
inner join auto_weights as base on weights.purpose = base.purpose and base.name = 'base'
where signals.history_weight is not null and weights.weight > 0
