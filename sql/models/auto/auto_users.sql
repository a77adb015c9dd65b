-- The users whom auto can score, because one of their items is known to it. Anyone else gets
-- what is trending.
-- Inputs: purposed_history (history, with each user's purpose).
select distinct user_id, purpose, cast(0 as double) as user_base
from purposed_history
where item_id in (select auto_priors.item_id from auto_priors)
