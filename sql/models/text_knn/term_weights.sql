-- One row per item and term that it can share with another item. Terms go by number.
with shared_terms as (
    select term, row_number() over (order by term) as term_id from vocabulary
    where df > 1
)

select tfidf.id as item_id, shared_terms.term_id, tfidf.weight
from tfidf
inner join shared_terms on tfidf.term = shared_terms.term
