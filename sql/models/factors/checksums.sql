-- One row per user: a number that changes with their evidence, and is the same on every engine.
-- Inputs: evidence (rating_evidence.sql or ../als/like_evidence.sql), and factored_items
-- (item_id, mark): the items that have a vector, each with a random number.
select
    evidence.user_id, count(*) as n_items,
    sum(sin(items.mark * (evidence.target + 2 * evidence.weight + items.mark))) as checksum
from evidence
inner join factored_items as items on evidence.item_id = items.item_id
group by evidence.user_id
