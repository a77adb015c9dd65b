-- The items that each user's list leaves out because they have them already.
select user_id, item_id from history
