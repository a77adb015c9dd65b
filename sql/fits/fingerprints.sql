-- One row per user, and one for all guests: a hash of their events. A fit keeps it
-- to see who has changed since.
select
    user_id, count(*) as n_rows,
    cast(sum(row_hash(user_id, item_id, rating, rated_at, basket_id, weight)) as bigint)
        as fingerprint
from user_events
group by user_id
