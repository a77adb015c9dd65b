-- One row per user whose rows differ from what the last fit saw, with the pair rows
-- in their old and new share. Input: fitted_fingerprints, what that fit kept.
with both_prints as (
    select user_id, n_rows, fingerprint from fingerprints
    union all
    select user_id, n_rows, 0 - fingerprint as fingerprint from fitted_fingerprints
)

select user_id, sum(n_rows * n_rows) as n_pairs
from both_prints
group by user_id
having sum(fingerprint) <> 0
