-- The terms of ../slope_one_scores.sql for simplified Slope One. They are the deviations alone, and
-- their mean is added to the user's mean rating afterwards.
select
    own.user_id, pair.item_id, pair.other_item_id as other_id, pair.support,
    1 as weight, pair.deviation as value
from own_ratings as own
inner join item_deviations as pair on own.item_id = pair.other_item_id
