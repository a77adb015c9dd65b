-- One row: the work of comparing all vectors, in the pair rows that fits/fit_work.sql counts.
-- Input: embeddings (item_id, embedding).
select cast(count(embedding) as double) * count(embedding) * :rows_per_pair as n_pairs
from embeddings
