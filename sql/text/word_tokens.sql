-- One row per token. A word is a token as it is. Chinese, Japanese and Thai have no spaces to mark
-- their words, so there each pair of neighbouring letters is a token.
-- Inputs: letter_pairs (id, term; ngram_tokens.sql over unspaced_words.sql).
with spaced_words as (
    select id, regexp_replace(word, unspaced_letters(), '', 'g') as term from words
)

select id, term from spaced_words
where length(term) >= 2
union all
select id, term from letter_pairs
where regexp_replace(term, unspaced_letters(), '', 'g') = ''
