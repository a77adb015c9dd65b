-- One row per user and item: its strength, reduced by its age under the setting half_life.
-- Inputs: unfaded (user_id, item_id, rated_at, strength).
select
    unfaded.user_id, unfaded.item_id, unfaded.rated_at,
    unfaded.strength * coalesce(freshness.share, 0) as strength
from unfaded
inner join freshness on unfaded.user_id = freshness.user_id and unfaded.item_id = freshness.item_id
