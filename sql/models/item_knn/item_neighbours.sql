-- One row per ordered pair of items that may be neighbours: their similarity is above 0, and at
-- least min_support users rated both.
select item_id, other_item_id, similarity as weight, support
from item_similarities
where grade(similarity) > 0 and support >= :min_support
