-- One row per user and item: the mean of all ratings, plus the user's bias, plus the item's,
-- plus the correction that another model makes. The baseline's own corrections are 0.
-- Input: corrections (user_id, item_id, raw_score, support, factor).
select
    corrections.user_id, corrections.item_id, corrections.support, corrections.factor,
    corrections.raw_score as correction,
    users.user_base + item_biases.bias + corrections.raw_score as raw_score
from corrections
inner join baseline_users as users on corrections.user_id = users.user_id
inner join item_biases on corrections.item_id = item_biases.item_id
