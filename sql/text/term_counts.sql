-- One row per document and term in it: how many times the term occurs there.
-- Inputs: tokens (id, term; word_tokens.sql, stem_tokens.sql or ngram_tokens.sql).
select
    id,
    term,
    count(*) as n_times
from tokens
group by id, term
