-- The items that were described after the fit and are not linked yet, with their text.
-- Input: documents (id, text).
select documents.id, documents.text
from documents
where not exists (
    select 1 from auto_priors
    where auto_priors.item_id = documents.id
)
