-- The pairs of items that are similar, with enough support.
select item_id, other_item_id, similarity as weight, support
from item_similarities
where grade(similarity) > 0 and support >= :min_support
