-- One row per token, where a token is any run of ngrams characters in a word. A shorter word is one
-- token. This suits languages that are written without spaces.
select id, substring(word, first_place, :ngrams) as term
from (
    select
        id, word, unnest(generate_series(1, greatest(length(word) - :ngrams + 1, 1))) as first_place
    from words
) as starts
