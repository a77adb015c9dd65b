-- A problem if the source is empty, as when the job that fills it has failed.
with counted as (
    select count(*) as n_rows from events
)

select 'The source has no usable rows, so the last lists were kept' as problem
from counted
where n_rows = 0
