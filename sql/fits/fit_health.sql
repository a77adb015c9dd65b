-- One row for the view recsql_status: when a model was fitted, how many more rows the data has
-- now, and whether anything that the fit read has changed.
-- Inputs: fitted_fingerprints (n_rows, fingerprint), which the fit kept, and watched (hashed),
-- which hashes the model's other inputs, such as the items' text. :is_outdated says that the fit
-- is already known to need redoing, as after `forget`.
with changes as (
    select n_rows, fingerprint from fingerprints
    union all
    select 0 - n_rows as n_rows, 0 - fingerprint as fingerprint from fitted_fingerprints
),

other_inputs as (
    select coalesce(cast(sum(hashed) as varchar), '') as hashed from watched
)

select
    cast(:model as varchar) as model, :fitted_at as fitted_at,
    cast(greatest(coalesce(sum(changes.n_rows), 0), 0) as bigint) as new_rows,
    :is_outdated
    or coalesce(sum(changes.fingerprint), 0) <> 0
    or (select other_inputs.hashed from other_inputs) <> :fitted_hash as stale
from changes
