-- One row per model, part (see compared_lists.sql), user and metric, over all the user's lists.
--   hit_rate:        1 if the user took an item within the window of a list that held it, else 0.
--   events_per_user: the user's events on any item. One in several windows counts once.
with user_events as (
    -- A list that no event followed gives a row without an item.
    select
        lists.model,
        lists.part,
        lists.user_id,
        later.item_id,
        later.taken_at,
        max(later.hit) as hit
    from compared_lists as lists
    left join window_events as later
        on lists.user_id = later.user_id and lists.sent_at = later.sent_at
    group by lists.model, lists.part, lists.user_id, later.item_id, later.taken_at
),

users as (
    select model, part, user_id, coalesce(max(hit), 0) as hit, count(item_id) as n_events
    from user_events
    group by model, part, user_id
)

select model, part, user_id, 'hit_rate' as metric, cast(hit as double) as value
from users
union all
select model, part, user_id, 'events_per_user' as metric, cast(n_events as double) as value
from users
