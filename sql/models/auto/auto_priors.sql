-- One row per purpose and item: its prior, which multiplies all that speaks for it, and
-- its merit, which is its score when nothing does. Signals: ../trending/item_signals.sql.
with priors as (
    select
        mix.purpose, mix.base, signals.item_id, signals.n_users,
        power(signals.popularity, mix.popularity) * power(signals.fast_trend, mix.fast_trend)
        * power(signals.slow_trend, mix.slow_trend) * power(signals.well_liked, mix.well_liked)
            as prior
    from item_signals as signals
    cross join auto_weights as mix
)

select
    priors.purpose, priors.item_id, priors.n_users, priors.prior,
    priors.base * priors.prior as merit,
    row_number() over (
        partition by priors.purpose
        order by grade(priors.base * priors.prior) desc, bytewise(priors.item_id)
    ) as place
from priors
