-- One row per user and item: the item's merit, which is the same for everyone.
-- Input: likely_items (item_id, n_users, merit), the items in the model's order.
with terms as (
    select
        shortlist.user_id, shortlist.item_id, shortlist.item_id as other_id,
        1 as weight, likely_items.merit as value, likely_items.n_users
    from shortlist
    inner join likely_items on shortlist.item_id = likely_items.item_id
)

select user_id, item_id, value as raw_score, n_users as support, 1 as factor from terms
