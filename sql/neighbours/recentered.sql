-- The scores of centered ratings, moved back onto their item's scale.
-- Inputs: totals (user_id, item_id, raw_score, support, factor), centers (item_id, center, spread).
select
    totals.user_id, totals.item_id, centers.center + centers.spread * totals.raw_score as raw_score,
    totals.support, centers.spread * totals.factor as factor
from totals
inner join centers on totals.item_id = centers.item_id
