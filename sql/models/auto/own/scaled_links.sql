-- A signal from the setting signals: its links of positive weight, scaled so that those of the
-- average item add up to 1. So a learned weight means the same whatever the source's unit is.
-- Input: links (item_id, other_item_id, weight).
with scale as (
    select sum(weight) / count(distinct item_id) as usual_total from links
    where weight > 0
)

select links.item_id, links.other_item_id, links.weight / scale.usual_total as weight
from links
cross join scale
where links.weight > 0
