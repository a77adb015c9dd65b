-- One row per user whose rows differ from what the last fit saw.
-- Input: fitted_fingerprints (user_id, fingerprint), which that fit kept.
with both_prints as (
    select user_id, fingerprint from fingerprints
    union all
    select user_id, 0 - fingerprint as fingerprint from fitted_fingerprints
)

select user_id
from both_prints
group by user_id
having sum(fingerprint) <> 0
