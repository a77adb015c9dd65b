-- The signal of a column of vectors. Each item is reached from its k nearest, by the squared
-- cosine divided by k, so that the links to one item add up to at most 1.
-- Input: neighbours (item_id, other_item_id, weight), where weight is the cosine.
select
    near.other_item_id as item_id, near.item_id as other_item_id,
    near.weight * near.weight / :k as weight
from neighbours as near
