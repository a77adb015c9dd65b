-- One row per user: a checksum of their evidence, which is the same on every engine. A fit stores
-- it, so that a request can tell whether the user's stored vector is still right.
-- Inputs: evidence (rating_evidence.sql or ../als/like_evidence.sql) and factored_items (item_id,
-- mark; the items that have a vector, each with a random number).
select
    evidence.user_id, count(*) as n_items,
    sum(sin(items.mark * (evidence.target + 2 * evidence.weight + items.mark))) as checksum
from evidence
inner join factored_items as items on evidence.item_id = items.item_id
group by evidence.user_id
