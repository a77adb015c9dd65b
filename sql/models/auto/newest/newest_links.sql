-- The links for newest_votes.sql, in the shape of ../purposed_links.sql. Each item leads to itself,
-- with no prior and no cause among the user's items.
select distinct
    item.item_id, -1 as signal_id, item.item_id as other_item_id,
    nullif(item.item_id, item.item_id) as cause_id,
    case when asked.purpose = 'visit' then 1 else 0 end as in_visit, cast(1 as double) as weight
from newest_shares as item
cross join asked_purposes as asked
