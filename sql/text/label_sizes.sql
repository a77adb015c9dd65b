-- One row per label: its number of training documents.
-- Input: documents (id, text, label).
select
    label,
    count(*) as n_documents
from documents
group by label
