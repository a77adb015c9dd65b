-- The lists of similar items. They come from the same steps as users' lists, in which the item
-- that is asked about takes the place of the user. A popular item that only fills a list gets a
-- similarity of next to nothing, which still falls with the rank.
select
    user_id as item_id, rank, item_id as other_item_id, support,
    coalesce(raw_score, greatest(1000 - rank, 1) * 1e-9) as similarity
from raw_lists
