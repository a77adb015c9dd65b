-- One row per label: the log likelihood that a document with none of the terms has this label. A
-- constant that all labels share is left out.
select
    label_sizes.label,
    ln(cast(label_sizes.n_documents as double))
    + coalesce(sum(ln(1 - term_chances.chance)), 0) as log_likelihood
from label_sizes
left join term_chances on label_sizes.label = term_chances.label
group by label_sizes.label, label_sizes.n_documents
