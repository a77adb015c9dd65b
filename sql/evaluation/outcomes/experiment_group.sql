-- The rows of the users in the control group or, if in_control is false, of all other users.
-- A hash of the id decides, so a user stays in their group from run to run and on every engine,
-- and a larger share only adds users to the control group. The prefix makes this hash independent
-- of the others that recsql takes of the same id. There are 2^28 hashes.
-- Input: unfiltered (any rows with a user_id).
select unfiltered.*
from unfiltered
where
    (id_hash('control:' || cast(unfiltered.user_id as varchar)) < :control * 268435456)
    = :in_control
