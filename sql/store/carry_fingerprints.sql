-- Keep a fit current when integer ids become text. A fit stores a hash of each user's rows, its
-- fingerprint, and the hash changes with the type of the ids. So each user whose stored hash is
-- still right gets the new hash.
-- Inputs: old_prints and new_prints (the fingerprints before and after the change).
update :fit_table as fitted
set fingerprint = new_prints.fingerprint
from old_prints
inner join new_prints
    on
        coalesce(cast(old_prints.user_id as varchar), '')
        = coalesce(cast(new_prints.user_id as varchar), '')
where
    fitted.fingerprint = old_prints.fingerprint
    and coalesce(cast(fitted.user_id as varchar), '')
    = coalesce(cast(new_prints.user_id as varchar), '')
