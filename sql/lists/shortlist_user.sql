-- shortlist_users.sql for a single list, which needs no grouping.
-- Inputs: needy_users (user_id), and scored_users (user_id, purpose, user_base), from the model.
select
    needy_users.user_id, coalesce(scored_users.purpose, 'unscored') as purpose,
    scored_users.user_base, :depth + (select count(*) from skipped_pairs) as depth
from needy_users
left join scored_users on needy_users.user_id = scored_users.user_id
