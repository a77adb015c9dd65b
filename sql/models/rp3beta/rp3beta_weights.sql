-- One row per link that ../../interest/votes.sql follows. Each item keeps only the k_in strongest
-- walks that lead to it, which stops a popular item from collecting every vote.
with shares as (
    -- Each item's walks, scaled to add up to 1.
    select
        item_id, other_item_id, weight / sum(weight) over (partition by item_id) as weight, support
    from rp3beta_walks
)

select item_id, other_item_id, weight
from shares
qualify
    row_number() over (partition by other_item_id order by grade(weight) desc, bytewise(item_id))
    <= :k_in
