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
    purpose, item_id, n_users, prior, base * prior as merit,
    row_number() over (partition by purpose order by grade(base * prior) desc, bytewise(item_id))
        as place
from priors
