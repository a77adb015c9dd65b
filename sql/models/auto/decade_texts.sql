-- The items' text, with a year in brackets as its decade. A shared year would outweigh a genre.
-- Input: descriptions (id, text).
select
    id,
    case
        when regexp_matches(text, '[(][12][0-9]{3}[)]')
            then regexp_replace(text, '[0-9][)]', '0s)', 'g')
        else text
    end as text
from descriptions
