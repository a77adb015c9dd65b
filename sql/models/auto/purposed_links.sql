-- One row per purpose and link, with the prior of the item that it leads to multiplied in.
select
    link.item_id, link.signal_id, link.other_item_id, link.item_id as cause_id,
    case when asked.purpose = 'visit' then 1 else 0 end as in_visit,
    prior_for(asked.purpose) * link.weight as weight
from auto_links as link
cross join asked_purposes as asked
