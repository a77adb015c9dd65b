-- One row per user and item of theirs: its strength, weighed in three ways by how many
-- of the user's times lie after it. Each way adds up to 1 for a user, signs aside.
-- A dislike's habit is -1, so that it outweighs what speaks for the item.
-- A supplied history's turns count as times, where the data has any.
-- Input: own_strengths (strengths.sql over own_pair_totals.sql).
with placed as (
    select
        own.user_id, own.item_id, own.strength, totals.weight as n_times,
        dense_rank() over (
            partition by own.user_id
            order by
                totals.rated_at desc,
                case when clock.newest is null then 0 else totals.turn end desc
        ) as place
    from own_strengths as own
    inner join own_pair_totals as totals
        on own.user_id = totals.user_id and own.item_id = totals.item_id
    cross join clock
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
