-- One row per token, where a token is a whole word.
select
    id,
    word as term
from words
