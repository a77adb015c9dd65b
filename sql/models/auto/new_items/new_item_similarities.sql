-- The rows of auto_similarities.sql for the new items, which have only their text to go by.
select item_id, other_item_id, text_similarity(weight) as weight, 0 as support
from new_item_neighbours
