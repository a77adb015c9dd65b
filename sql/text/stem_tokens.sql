-- One row per token: each word's stem, from a lookup table.
-- Input: stems (word, stem).
select
    words.id,
    coalesce(stems.stem, words.word) as term
from words
left join stems on words.word = stems.word
