-- One row per token, where a token is a word's stem. A word that the table of stems lacks is its
-- own stem.
-- Inputs: stems (word, stem).
select
    words.id,
    coalesce(stems.stem, words.word) as term
from words
left join stems on words.word = stems.word
