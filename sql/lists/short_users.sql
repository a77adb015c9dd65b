-- The users whose own scores do not fill a list of n.
-- Input: leading_scores (user_id, item_id, tier).
select request.user_id
from request
left join leading_scores on request.user_id = leading_scores.user_id and leading_scores.tier = 1
group by request.user_id
having count(leading_scores.item_id) < :n
