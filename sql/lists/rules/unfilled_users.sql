-- The users whose list is not yet full of good scores after a first try.
-- Inputs: everyone (user_id), and first_lists (user_id, raw_score), from that try.
select everyone.user_id
from everyone
left join first_lists
    on
        everyone.user_id = first_lists.user_id
        and (grade(first_lists.raw_score) > 0 or :negative_tier = 1)
group by everyone.user_id
having count(first_lists.raw_score) < :n
