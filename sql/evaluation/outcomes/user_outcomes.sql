-- One row per model, part (see compared_lists.sql), user and metric. For a single list:
--   hit_rate is 1 if the user took one of its items within its window, and else 0;
--   events_per_user is the number of the user's events within its window, on any item.
-- A user with several lists gets their mean. So each user is one observation, and models with
-- different numbers of runs can be read side by side.
with list_outcomes as (
    select user_id, sent_at, max(hit) as hit, count(*) as n_events
    from window_events
    group by user_id, sent_at
),

users as (
    select
        lists.model,
        lists.part,
        lists.user_id,
        avg(cast(coalesce(list_outcomes.hit, 0) as double)) as hit_share,
        avg(cast(coalesce(list_outcomes.n_events, 0) as double)) as mean_events
    from compared_lists as lists
    left join list_outcomes
        on lists.user_id = list_outcomes.user_id and lists.sent_at = list_outcomes.sent_at
    group by lists.model, lists.part, lists.user_id
)

select model, part, user_id, 'hit_rate' as metric, hit_share as value from users
union all
select model, part, user_id, 'events_per_user' as metric, mean_events as value from users
