-- One row per pair of items that text_proposals.sql proposes: the cosine of their TF-IDF vectors,
-- over all their terms. ../../interest/reversed.sql turns these into the links that votes follow.
-- Sum over pairs.
select
    pair.item_id, pair.other_item_id, sum(one.weight * other.weight) as weight, count(*) as support
from text_proposals as pair
inner join term_weights as one on pair.item_id = one.item_id
inner join term_weights as other
    on pair.other_item_id = other.item_id and one.term_id = other.term_id
group by pair.item_id, pair.other_item_id
