-- One row per user and item: a score that was computed from centered ratings, put back on the
-- rating scale. This undoes centered.sql.
-- Inputs: totals (user_id, item_id, raw_score, support, factor) and centers (item_id, center,
-- spread).
select
    totals.user_id, totals.item_id, centers.center + centers.spread * totals.raw_score as raw_score,
    totals.support, centers.spread * totals.factor as factor
from totals
inner join centers on totals.item_id = centers.item_id
