-- The terms of plain Slope One: every pair counts the same.
select
    own.user_id, pair.item_id, pair.other_item_id as other_id, pair.support,
    1 as weight, own.rating + pair.deviation as value
from own_ratings as own
inner join item_deviations as pair on own.item_id = pair.other_item_id
