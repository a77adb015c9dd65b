-- Each user who is asked about with each item, for a model that has no shorter way to its lists.
-- Where pairs are given, they stand in its place. Input: popular_items (item_id).
select request.user_id, popular_items.item_id
from request
cross join popular_items
