-- The held-out events that a fit replays: up to :n_replayed, drawn by a hash. Each is a user's
-- first with an item that they wanted. A random split has no order in time to replay.
with firsts as (
    select held.user_id, held.item_id, min(held.rated_at) as rated_at
    from held_out_user_events as held
    inner join wanted_items
        on held.user_id = wanted_items.user_id and held.item_id = wanted_items.item_id
    cross join holdout_split
    where
        holdout_split.split <> 'random' and held.rated_at is not null
        and coalesce(held.weight, 1) <> 0
    group by held.user_id, held.item_id
)

select user_id, item_id, rated_at
from firsts
where
    not exists (
        select 1 from earlier_user_events as earlier
        where earlier.user_id = firsts.user_id and earlier.item_id = firsts.item_id
    )
order by pair_hash(user_id, item_id), bytewise(user_id), bytewise(item_id)
limit :n_replayed
