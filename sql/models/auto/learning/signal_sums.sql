-- One row per candidate that one signal speaks for: the signal's sum, before it is weighted.
-- Inputs: votes (user_id, item_id, value; the signal's history weights) and
-- links (item_id, other_item_id, weight; the signal's links).
-- Sum over pairs.
select pair.user_id, pair.item_id, sum(votes.value * links.weight) as value
from candidates as pair
inner join votes on pair.user_id = votes.user_id
inner join links on pair.item_id = links.other_item_id and votes.item_id = links.item_id
group by pair.user_id, pair.item_id
