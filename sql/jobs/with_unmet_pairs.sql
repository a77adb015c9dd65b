-- The rows of a sum over pairs, and a row of zeros for each of some pairs that share no
-- join key. The settings first and second are the names of the sum's two ids.
-- DuckDB only. Inputs: unfiltered (the sum), unmet (id, other_id).
with both_kinds as (
    select *, true as has_met from unfiltered
    union all by name
    select id as :first, other_id as :second, false as has_met from unmet
)

select
    :first, :second,
    case when has_met then columns(* exclude (:first, :second, has_met)) else 0 end
from both_kinds
