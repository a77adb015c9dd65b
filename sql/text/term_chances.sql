-- One row per term and label: the chance that a document with the label has the
-- term, with add-one smoothing.
-- Input: documents (id, text, label).
with seen as (
    -- Sum over pairs.
    select
        term_counts.term,
        documents.label,
        count(*) as n_documents
    from term_counts
    inner join documents on term_counts.id = documents.id
    group by term_counts.term, documents.label
)

select
    vocabulary.term,
    label_sizes.label,
    (coalesce(seen.n_documents, 0) + 1) / (label_sizes.n_documents + 2) as chance
from vocabulary
cross join label_sizes
left join seen on vocabulary.term = seen.term and label_sizes.label = seen.label
