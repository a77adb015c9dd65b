-- One row per user and item of theirs, with three recency weights: lasting decays slowly,
-- recent decays fast, and habit measures repeat buying. Each adds up to 1 for a user, signs aside.
-- A dislike has a habit of -1, so that it outweighs whatever speaks for the item.
-- Only a user's latest max_history items count, which bounds the cost of a request. Where the
-- user's own items may be listed, older dislikes count too, to keep those items down.
-- Input: own_items (user_id, item_id, rated_at, turn, weight, strength). The turns of a
-- supplied history take the place of times.
with timed as (
    -- In data without times, the order of a supplied history means nothing either.
    select
        own.user_id, own.item_id, own.strength, own.weight as n_times, own.rated_at,
        case when clock.newest is not null then own.turn end as turn
    from own_items as own
    cross join clock
),

placed as (
    select
        user_id, item_id, strength, n_times,
        dense_rank() over (partition by user_id order by rated_at desc, turn desc) as place,
        row_number() over (
            partition by user_id
            order by rated_at desc, turn desc, grade(abs(strength)) desc, bytewise(item_id)
        ) as item_place
    from timed
),

decayed as (
    select
        user_id, item_id,
        strength / sqrt(place) as lasting,
        strength * power(cast(0.6 as double), least(place, 60)) as recent,
        case when strength > 0 then greatest(coalesce(n_times, 0), strength) else 0 end
        / sqrt(sqrt(place)) as habit
    from placed
    where
        strength <> 0 and (item_place <= :max_history or (strength < 0 and :purpose = 'repeats'))
)

select
    user_id, item_id,
    lasting / sum(abs(lasting)) over (partition by user_id) as lasting,
    recent / sum(abs(recent)) over (partition by user_id) as recent,
    case when lasting < 0 then -1 else habit / sum(habit) over (partition by user_id) end as habit
from decayed
