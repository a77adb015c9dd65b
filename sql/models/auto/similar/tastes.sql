-- One row per user and item: whether they like it, and their surprise, which is how far
-- its strength lies above what the item and the user usually get and give.
-- Input: opinions (user_id, item_id, strength), the strengths of all but a few outsize users.
with capped as (
    select user_id, item_id, least(strength, 1) as strength from opinions
),

usual as (
    select avg(strength) as strength from capped
),

item_levels as (
    select
        capped.item_id, (sum(capped.strength) + 5 * max(usual.strength)) / (count(*) + 5) as level
    from capped
    cross join usual
    group by capped.item_id
),

beyond_items as (
    select capped.*, capped.strength - item_levels.level as excess
    from capped
    inner join item_levels on capped.item_id = item_levels.item_id
),

user_levels as (
    select user_id, sum(excess) / (count(*) + 5) as level from beyond_items
    group by user_id
)

select
    beyond_items.user_id, beyond_items.item_id,
    case when grade(beyond_items.strength) > 0 then 1 else 0 end as liked,
    beyond_items.excess - user_levels.level as surprise
from beyond_items
inner join user_levels on beyond_items.user_id = user_levels.user_id
