-- One row per token. A word is a token as it is. Chinese, Japanese and Thai have no spaces to mark
-- their words, so there each pair of neighbouring letters is a token.
-- Inputs: letter_pairs (id, term; ngram_tokens.sql over unspaced_words.sql).
with spaced_words as (
    select id, without_matches(word, unspaced_letters()) as term from words
)

select id, term from spaced_words
where length(term) >= 2
union all
select id, term from letter_pairs
where without_matches(term, unspaced_letters()) = ''
