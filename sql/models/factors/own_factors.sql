-- One row per user who is asked about and dimension: their vector. If a user's rows are what the
-- fit saw, it is the stored vector. Otherwise it is solved now, by the equations that the fit used.
-- Inputs: user_factors (user_id, dimension, value), dimensions (dimension, prior) and own_checksums
-- (checksums.sql over the users' current evidence).
with found as (
    select stored.user_id, stored.dimension, stored.value
    from unchanged_users
    inner join user_factors as stored on unchanged_users.user_id = stored.user_id
    union all
    select user_id, dimension, value from solved_users
    union all
    -- Where there is a dimension 0, it is 1 for everyone.
    select solved.user_id, dimensions.dimension, 1 as value
    from solved_users as solved
    inner join dimensions on solved.dimension = 1 and dimensions.dimension = 0
)

select found.user_id, found.dimension, found.value, own_checksums.n_items
from found
inner join own_checksums on found.user_id = own_checksums.user_id
