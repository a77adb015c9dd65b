-- One row per word of each document: a lower-cased run of at least min_length
-- letters, marks, digits or underscores, in any script.
-- DuckDB only: each engine has its own patterns.
-- Input: documents (id, text).
select
    id,
    unnest(
        regexp_extract_all(
            lower(nfc_normalize(text)), '[\p{L}\p{M}\p{N}_]{' || :min_length || ',}'
        )
    ) as word
from documents
