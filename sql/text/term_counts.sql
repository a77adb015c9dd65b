-- One row per document and term in it.
-- Input: tokens (id, term).
select
    id,
    term,
    count(*) as n_times
from tokens
group by id, term
