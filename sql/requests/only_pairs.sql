-- The rows for the pairs in candidates. Input: unfiltered (user_id, item_id, …).
select unfiltered.*
from candidates
inner join unfiltered
    on candidates.user_id = unfiltered.user_id and candidates.item_id = unfiltered.item_id
