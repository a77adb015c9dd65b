-- One row per user and item: the item's base score, which is the same for everyone. For trending,
-- a burst is added to it.
-- Inputs: item_scores (item_id, n_users, base_score; the model's own measure) and
-- padded_totals (user_id, item_id, raw_score; the pairs that are asked about, with any burst).
with terms as (
    select
        pair.user_id, pair.item_id, pair.item_id as other_id, 1 as weight,
        coalesce(item_scores.base_score, 0) + pair.raw_score as value,
        coalesce(item_scores.n_users, 0) as n_users
    from padded_totals as pair
    left join item_scores on pair.item_id = item_scores.item_id
    where item_scores.item_id is not null or pair.raw_score > 0
)

select user_id, item_id, value as raw_score, n_users as support, 1 as factor, 0 as correction
from terms
