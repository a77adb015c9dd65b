-- One row per term that at least min_df documents have, with its smoothed
-- inverse document frequency.
-- Input: documents (id, text).
with corpus as (
    select count(*) as n_documents from documents
)

select
    term_counts.term,
    count(*) as df,
    ln(cast(max(corpus.n_documents) + 1 as double) / (count(*) + 1)) + 1 as idf
from term_counts
cross join corpus
group by term_counts.term
having count(*) >= :min_df
