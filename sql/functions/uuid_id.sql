-- A stored function's argument as a UUID, or null if it is not one.
select try_cast(trim(cast(:argument as varchar)) as uuid)
