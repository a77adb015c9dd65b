-- One row per purpose and signal: the weight that the signal has until a fit learns a better one.
-- The purposes are lists of new items for someone who comes back later, the same for someone in
-- the middle of a visit, and lists that may repeat the user's own items.
-- Inputs: signals (name, weight, untimed_weight, is_trend, only_repeats; declared in
-- recsql/models/signals.py) and given_weights (name, weight; from the setting weights).
with purposes as (
    select 'new' as purpose
    union all
    select 'visit' as purpose
    union all
    select 'repeats' as purpose
)

select
    purposes.purpose, signals.name,
    case
        when signals.only_repeats and purposes.purpose <> 'repeats' then 0
        when given_weights.weight is not null then given_weights.weight
        -- In a few hundred rows, a trend is mostly chance.
        when signals.is_trend then signals.weight * clock.n_timed / (clock.n_timed + 1e3)
        when 2 * clock.n_timed > clock.n_pairs then signals.weight
        else signals.untimed_weight
    end as weight,
    0 as n_users
from purposes
cross join signals
cross join clock
left join given_weights on signals.name = given_weights.name
