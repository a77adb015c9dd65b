-- A problem if the table of items is empty, since a filter on it would pass nothing.
with counted as (
    select count(*) as n_rows from items
)

select 'The table of items is empty, so the last lists were kept' as problem
from counted
where n_rows = 0
