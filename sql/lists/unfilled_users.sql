-- The users whose list is not full after a first try with few candidates.
-- Inputs: everyone (user_id), and first_lists (user_id), from that try.
select everyone.user_id
from everyone
left join first_lists on everyone.user_id = first_lists.user_id
group by everyone.user_id
having count(first_lists.user_id) < :n
