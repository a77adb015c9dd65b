-- One row per token: every run of ngrams characters in a word, or a shorter word
-- whole. This suits languages that are written without spaces.
select id, substring(word, first_place, :ngrams) as term
from (
    select
        id, word, unnest(generate_series(1, greatest(length(word) - :ngrams + 1, 1))) as first_place
    from words
) as starts
