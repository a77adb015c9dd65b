-- One row per user and item, with the same scores as ../slope_one_scores.sql for the items that the
-- user has not rated. It adds up the same numbers in another order: first for each other user, and
-- then for each item. That needs no pairs of items, so one user's list costs one pass over the
-- ratings even without a fit.
with shared_items as (
    -- Sum over pairs.
    select
        own.user_id, rated.user_id as other_user_id,
        cast(count(*) as double) as n_shared, sum(own.rating - rated.rating) as gap
    from own_ratings as own
    inner join rated on own.item_id = rated.item_id
    group by own.user_id, rated.user_id
)

-- Sum over pairs.
select
    shared_items.user_id, rated.item_id,
    sum(shared_items.n_shared * rated.rating + shared_items.gap)
    / sum(shared_items.n_shared) as raw_score,
    cast(sum(shared_items.n_shared) as bigint) as support
from shared_items
inner join rated on shared_items.other_user_id = rated.user_id
group by shared_items.user_id, rated.item_id
