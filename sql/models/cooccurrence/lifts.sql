-- One row per ordered item pair: its lift, which is how many times more often the two share a
-- basket than they would by chance.
-- Inputs: counts and baskets (both as in cooccurrence_weights.sql).
with basket_weights as (
    select max(strength) as weight from baskets
    group by user_id
),

basket_total as (
    select sum(weight) as n from basket_weights
)

select
    counts.item_id, counts.other_item_id,
    counts.shared * basket_total.n / (counts.size * counts.other_size) as measure, counts.support
from counts
cross join basket_total
