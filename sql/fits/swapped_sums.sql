-- The stored sums of each item pair that a changed user touches, less those users' old
-- share and plus their new one. :sums, :less, :totals, :moved and :added list the sums'
-- columns. Inputs: stored_sums, old_share and new_share, all from the model's own SQL.
with shares as (
    select item_id, other_item_id, :sums from new_share
    union all
    select item_id, other_item_id, :less from old_share
),

changes as (
    select item_id, other_item_id, :totals from shares
    group by item_id, other_item_id
)

select changes.item_id, changes.other_item_id, :added
from changes
left join stored_sums
    on changes.item_id = stored_sums.item_id and changes.other_item_id = stored_sums.other_item_id
where :moved
