-- One row per token of each item, with a year as its decade. A shared year would outweigh a genre.
select
    id,
    case
        when regexp_matches(term, '^(19|20)[0-9]{2}$') then substring(term, 1, 3) || '0s'
        else term
    end as term
from word_tokens
