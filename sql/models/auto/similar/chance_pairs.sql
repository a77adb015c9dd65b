-- The pairs of items that many users share only because so many have the second, as with petrol
-- and anything else in a supermarket. The first item is then no reason for the second.
-- Their lift, P(second | first) / P(second), is under 1.4.
-- For other models, and without a fit, this name stands for no rows.
with fans as (
    select item_id, cast(count(*) as double) as n_users from likes
    group by item_id
),

everyone as (
    select count(distinct user_id) as n_users from likes
)

select pair.item_id, pair.other_item_id
from auto_similarities as pair
inner join fans as one on pair.item_id = one.item_id
inner join fans as other on pair.other_item_id = other.item_id
cross join everyone
where
    other.n_users >= 30 and pair.support > 0
    and grade(pair.support * everyone.n_users / (one.n_users * other.n_users)) < grade(1.4)
