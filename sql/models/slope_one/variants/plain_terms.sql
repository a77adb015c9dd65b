-- The terms of ../slope_one_scores.sql for plain Slope One, in which every estimate has the same
-- weight.
select
    own.user_id, pair.item_id, pair.other_item_id as other_id, pair.support,
    1 as weight, own.rating + pair.deviation as value
from own_ratings as own
inner join item_deviations as pair on own.item_id = pair.other_item_id
