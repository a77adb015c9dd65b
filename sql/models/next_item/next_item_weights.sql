-- The weights for interest/votes.sql, in which a user's latest items count most
-- (recent, in interest/history_weights.sql): the k items that most often follow each item.
with sequences as (
    -- Items with the same time, as in a basket, fall in the order of a hash.
    select
        user_id, item_id,
        row_number() over (
            partition by user_id
            order by rated_at asc nulls first, pair_hash(user_id, item_id), bytewise(item_id)
        ) as place
    from likes
),

followers as (
    -- One row per like, with the user's next five items.
    select
        item_id,
        lead(item_id, 1) over (partition by user_id order by place) as item_1,
        lead(item_id, 2) over (partition by user_id order by place) as item_2,
        lead(item_id, 3) over (partition by user_id order by place) as item_3,
        lead(item_id, 4) over (partition by user_id order by place) as item_4,
        lead(item_id, 5) over (partition by user_id order by place) as item_5
    from sequences
),

steps as (
    select item_id, item_1 as other_item_id, 1 as gap from followers
    union all
    select item_id, item_2 as other_item_id, 2 as gap from followers
    union all
    select item_id, item_3 as other_item_id, 3 as gap from followers
    union all
    select item_id, item_4 as other_item_id, 4 as gap from followers
    union all
    select item_id, item_5 as other_item_id, 5 as gap from followers
),

flows as (
    -- One row per item and item that follows it, where a follower counts 1 / its distance.
    select item_id, other_item_id, sum(1 / cast(gap as double)) as flow, count(*) as support
    from steps
    where other_item_id is not null
    group by item_id, other_item_id
),

outflows as (
    select item_id, sum(flow) as flow from flows
    group by item_id
),

inflows as (
    select other_item_id, sum(flow) as flow from flows
    group by other_item_id
),

shares as (
    select
        flows.item_id, flows.other_item_id, flows.support,
        flows.flow / sqrt((outflows.flow + :shrinkage) * (inflows.flow + :shrinkage)) as weight
    from flows
    inner join outflows on flows.item_id = outflows.item_id
    inner join inflows on flows.other_item_id = inflows.other_item_id
)

select item_id, other_item_id, weight, support
from shares
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
