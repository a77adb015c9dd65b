-- One row per user and shortlisted item: the item's base score, which is the same for everyone.
-- Inputs: likely_items (item_id, n_users, merit), which has the model's base scores.
with terms as (
    select
        shortlist.user_id, shortlist.item_id, shortlist.item_id as other_id,
        1 as weight, likely_items.merit as value, likely_items.n_users
    from shortlist
    inner join likely_items on shortlist.item_id = likely_items.item_id
)

select user_id, item_id, value as raw_score, n_users as support, 1 as factor from terms
