-- One row per proposed pair: the cosine of their TF-IDF vectors, over all of their terms.
-- Read from the other end, these are the weights for interest/votes.sql.
-- Sum over pairs.
select
    pair.item_id, pair.other_item_id, sum(one.weight * other.weight) as weight, count(*) as support
from text_proposals as pair
inner join term_weights as one on pair.item_id = one.item_id
inner join term_weights as other
    on pair.other_item_id = other.item_id and one.term_id = other.term_id
group by pair.item_id, pair.other_item_id
