-- One row per user and item of theirs: its strength, weighed in three ways by how many
-- of the user's times lie after it. Each way adds up to 1 for a user, signs aside.
-- A dislike's habit is -1, so that it outweighs what speaks for the item.
-- A supplied history's turns count as times, where the data has any.
-- Input: own_strengths (strengths.sql over history).
with latest as (
    select
        history.user_id, history.item_id, max(history.rated_at) as rated_at,
        max(case when clock.newest is null then 0 else history.turn end) as turn,
        sum(history.weight) as n_times
    from history
    cross join clock
    group by history.user_id, history.item_id
),

placed as (
    select
        own.user_id, own.item_id, own.strength, latest.n_times,
        dense_rank() over (
            partition by own.user_id order by latest.rated_at desc, latest.turn desc
        ) as place
    from own_strengths as own
    inner join latest on own.user_id = latest.user_id and own.item_id = latest.item_id
),

weighed as (
    select
        user_id, item_id,
        strength / sqrt(place) as lasting,
        strength * power(cast(0.6 as double), least(place, 60)) as recent,
        case when strength > 0 then greatest(coalesce(n_times, 0), strength) else 0 end
        / sqrt(sqrt(place)) as habit
    from placed
),

sizes as (
    select
        user_id, sum(abs(lasting)) as lasting, sum(abs(recent)) as recent, sum(habit) as habit
    from weighed
    group by user_id
)

select
    weighed.user_id, weighed.item_id, weighed.lasting / nullif(sizes.lasting, 0) as lasting,
    weighed.recent / nullif(sizes.recent, 0) as recent,
    case when weighed.lasting < 0 then -1 else weighed.habit / nullif(sizes.habit, 0) end as habit
from weighed
inner join sizes on weighed.user_id = sizes.user_id
where sizes.lasting > 0
