-- One row per item that is in the data now. Input: mentions (the ratings or events).
select item_id from mentions
union
select item_id from items
