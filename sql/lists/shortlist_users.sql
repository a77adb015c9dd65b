-- One row per user who needs fallback items: which order theirs come from, and how far down it
-- they must be read so that depth are left after the skipped ones.
-- Inputs: needy_users (user_id), and scored_users (user_id, purpose, user_base), from the model.
with facts as (
    select
        user_id, 1 as is_needy, 0 as n_skipped, cast(null as varchar) as purpose,
        cast(null as double) as user_base
    from needy_users
    union all
    select user_id, 0 as is_needy, 1 as n_skipped, null as purpose, null as user_base
    from skipped_pairs
    union all
    select user_id, 0 as is_needy, 0 as n_skipped, purpose, user_base from scored_users
)

select
    user_id, coalesce(max(purpose), 'unscored') as purpose, max(user_base) as user_base,
    :depth + sum(n_skipped) as depth
from facts
group by user_id
having max(is_needy) = 1
