-- One row: the numbers of users, items, baskets and so on that a load's report gives.
-- Input: pairs (one row per user and item of the load).
with of_pairs as (
    select
        count(distinct user_id) as n_users,
        count(*) - count(rating) as n_interactions,
        min(rating) as lowest,
        max(rating) as highest
    from pairs
),

of_events as (
    select
        count(distinct item_id) as n_items,
        count(distinct basket_id) as n_baskets,
        count(basket_id) as n_basket_lines,
        count(*) - count(user_id) as n_guest_lines,
        count(*) filter (where quantity < 0) as n_returns
    from events
)

select
    of_pairs.n_users,
    of_pairs.n_interactions,
    of_pairs.lowest,
    of_pairs.highest,
    of_events.n_items,
    of_events.n_baskets,
    of_events.n_basket_lines,
    of_events.n_guest_lines,
    of_events.n_returns
from of_pairs
cross join of_events
