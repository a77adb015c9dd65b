-- The users whom auto can score, because one of their items is known to it. Anyone else gets
-- what is trending.
select distinct user_id, cast(:purpose as varchar) as purpose, cast(0 as double) as user_base
from history
where item_id in (select auto_priors.item_id from auto_priors)
