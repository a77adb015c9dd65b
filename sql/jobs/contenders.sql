-- The rows that can be among the k highest of their group, ties included. A heap of bare
-- numbers finds each group's k-th, so that the sort after it has little left to do.
-- DuckDB only. Input: unfiltered.
with cutoffs as (
    select :groups, max(:column, :depth)[-1] as cutoff
    from unfiltered
    group by :groups
)

select unfiltered.*
from unfiltered
inner join cutoffs using (:groups)  -- noqa: ST07
where :column >= cutoffs.cutoff - 2e-9 - abs(cutoffs.cutoff) * 1e-15
