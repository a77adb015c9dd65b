-- The items that a fit may list. Input: popular_items (../lists/item_order.sql).
select item_id from popular_items
union
select item_id from items
