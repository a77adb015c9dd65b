-- One row per user and item: the item's base score, which is the same for everyone.
-- Inputs: item_scores (item_id, n_users, base_score), which is the model's own measure, and
-- padded_totals (user_id, item_id), the pairs that are asked about.
with terms as (
    select
        pair.user_id, pair.item_id, pair.item_id as other_id,
        1 as weight, item_scores.base_score as value, item_scores.n_users
    from padded_totals as pair
    inner join item_scores on pair.item_id = item_scores.item_id
)

select user_id, item_id, value as raw_score, n_users as support, 1 as factor, 0 as correction
from terms
