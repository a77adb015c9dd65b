-- One row per document: its likeliest label under Bernoulli naive Bayes, with that label's
-- probability. label_priors gives the log likelihood of a document with no terms at all. Each term
-- that this document has adds the log odds of having that term.
-- Inputs: documents (id, text).
with evidence as (
    -- Sum over pairs.
    select
        term_counts.id,
        term_chances.label,
        sum(ln(term_chances.chance / (1 - term_chances.chance))) as log_odds
    from term_counts
    inner join term_chances on term_counts.term = term_chances.term
    group by term_counts.id, term_chances.label
),

likelihoods as (
    select
        documents.id,
        label_priors.label,
        label_priors.log_likelihood + coalesce(evidence.log_odds, 0) as log_likelihood
    from documents
    cross join label_priors
    left join evidence on documents.id = evidence.id and label_priors.label = evidence.label
),

compared as (
    select
        id,
        label,
        log_likelihood - max(log_likelihood) over (partition by id) as shortfall,
        row_number() over (
            partition by id order by grade(log_likelihood) desc, bytewise(label)
        ) as place
    from likelihoods
),

normalized as (
    select
        id,
        label,
        place,
        1 / sum(exp(greatest(shortfall, -700))) over (partition by id) as probability
    from compared
)

select
    id,
    label,
    probability
from normalized
where place = 1
