-- The signal repeats. Each item leads to itself, so that a habit speaks for buying it again.
select item_id, item_id as other_item_id, cast(1 as double) as weight from item_signals
