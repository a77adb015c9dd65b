-- One row per item and each of the k items that a random walk from it most often reaches. A walk
-- goes from the item to a user who likes it, and on to another item that they like (Paudel et al.
-- 2016).
-- Inputs: edges (user_id, item_id, strength; a sample of ../../interest/likes.sql).
with user_degrees as (
    -- A user with many items passes on less to each.
    select user_id, power(sum(strength), :alpha) as degree from edges
    group by user_id
),

item_degrees as (
    -- An item that many walks reach is held back.
    select item_id, power(sum(strength), :beta) as degree from edges
    group by item_id
),

steps as (
    -- One row per edge, with its weight in a walk that leaves the item and in one that arrives.
    select
        edges.user_id, edges.item_id,
        edges.strength / user_degrees.degree as leaving,
        edges.strength / item_degrees.degree as arriving
    from edges
    inner join user_degrees on edges.user_id = user_degrees.user_id
    inner join item_degrees on edges.item_id = item_degrees.item_id
),

walks as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id,
        sum(one.leaving * other.arriving) as weight, count(*) as support
    from steps as one
    inner join steps as other on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
)

select item_id, other_item_id, weight, support
from walks
where grade(weight) > 0
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
