-- One row per user who is asked about and dimension: their vector. The fit has stored it for
-- those who have not changed since, and for the others it is solved now, by the same equations.
-- Inputs: user_factors (user_id, dimension, value), dimensions (dimension, prior),
-- and own_checksums: checksums.sql for the users' evidence as it is now.
select stored.user_id, stored.dimension, stored.value, own_checksums.n_items
from unchanged_users
inner join own_checksums on unchanged_users.user_id = own_checksums.user_id
inner join user_factors as stored on unchanged_users.user_id = stored.user_id
union all
select
    solved.user_id, dimensions.dimension,
    case when dimensions.dimension = 0 then 1 else solved.vector[dimensions.dimension] end as value,
    own_checksums.n_items
from solved_users as solved
inner join own_checksums on solved.user_id = own_checksums.user_id
cross join dimensions
