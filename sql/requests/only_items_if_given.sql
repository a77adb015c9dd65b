-- only_items.sql for a function's argument, which lets every row pass if it is null.
-- Inputs: unfiltered (item_id, …) and chosen (item_id).
select * from unfiltered
where :is_null or item_id in (select chosen.item_id from chosen)
