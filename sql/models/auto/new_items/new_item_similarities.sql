-- The rows of auto_similarities.sql for the new items, which have only their text to go by.
-- Where the items have vectors, this name stands for the sum with vector_similarities.sql.
select item_id, other_item_id, text_similarity(weight) as weight, 0 as support
from new_item_neighbours
