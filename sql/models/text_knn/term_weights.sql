-- One row per item and term: its TF-IDF weight. A term that only one item has cannot link two, and
-- is left out. Terms are replaced by numbers, which are quicker to join.
with shared_terms as (
    select term, row_number() over (order by term) as term_id from vocabulary
    where df > 1
)

select tfidf.id as item_id, shared_terms.term_id, tfidf.weight
from tfidf
inner join shared_terms on tfidf.term = shared_terms.term
