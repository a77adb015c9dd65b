-- The candidates for a list of similar items that pass a where which mentions "this", the item
-- that is asked about. That item stands in the column user_id.
-- Inputs: unfiltered (user_id, item_id, …) and item_rows, the columns of items that it reads.
select pair.*
from unfiltered as pair
inner join item_rows as this on pair.user_id = this.item_id
inner join item_rows as items on pair.item_id = items.item_id
where :condition
