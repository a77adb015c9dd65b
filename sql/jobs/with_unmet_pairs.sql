-- A sum over pairs, and a row of zeros for each of some pairs that share no join key.
-- DuckDB only. Inputs: unfiltered (the sum), unmet (id, other_id).
with both_kinds as (
    select *, true as has_met from unfiltered
    union all by name
    select id as :id, other_id as :other_id, false as has_met from unmet
)

select
    :id, :other_id,
    case when has_met then columns(* exclude (:id, :other_id, has_met)) else 0 end
from both_kinds
