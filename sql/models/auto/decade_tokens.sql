-- One row per word of each item, with a year as its decade. A shared year would outweigh a genre.
-- Input: words (../../text/words.sql).
select
    id,
    case
        when regexp_matches(word, '^(19|20)[0-9]{2}$') then substring(word, 1, 3) || '0s'
        else word
    end as term
from words
