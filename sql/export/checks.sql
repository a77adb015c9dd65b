-- One row, or an error that stops the run before the last lists are replaced.
-- Input: problems, with one message per row.
select case when count(*) > 0 then fail(min(problem)) end as failure
from problems
