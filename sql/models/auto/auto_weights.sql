-- The built-in weights, for lists of new items and for lists with repeats. A fit learns
-- its own. The first five weigh the terms of auto_scores.sql, and the others are the
-- exponents in auto_priors.sql.
with purposes as (
    select 'new' as purpose, 0 as repeats
    union all
    select 'repeats' as purpose, 2 as repeats
),

trust as (
    -- In a few hundred rows, a trend is mostly chance.
    select n_timed / (n_timed + 1e3) as share from clock
)

select
    purposes.purpose, 1e0 as walks, 2e0 as next_items, 1e-1 as similar_text,
    cast(purposes.repeats as double) as repeats,
    case when 2 * clock.n_timed > clock.n_occasions then 1e-2 else 1e-3 end as base,
    case when 2 * clock.n_timed > clock.n_occasions then 25e-2 else 1e-1 end as popularity,
    0.5 * trust.share as fast_trend, 0.3 * trust.share as slow_trend, 5e-1 as well_liked
from purposes
cross join clock
cross join trust
