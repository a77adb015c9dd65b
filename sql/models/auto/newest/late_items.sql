-- The items among the newest rows that the fit never saw. They have no base score.
select distinct item.item_id
from newest_shares as item
where not exists (
    select 1 from auto_priors
    where auto_priors.item_id = item.item_id
)
