-- A hash depends on the type of the ids. Give a fit the new hash of each user whose
-- rows it had seen. Inputs: old_prints and new_prints, two forms of fingerprints.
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
