-- The rows whose item is one of the chosen. Inputs: unfiltered, chosen (item_id).
select * from unfiltered
where item_id in (select chosen.item_id from chosen)
