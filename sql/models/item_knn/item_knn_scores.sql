-- One row per user and item: the weighted mean of the user's ratings of its k nearest items.
with matches as (
    select
        own.user_id, pair.item_id, pair.other_item_id as other_id, pair.weight, own.rating as value
    from own_ratings as own
    inner join item_neighbours as pair on own.item_id = pair.other_item_id
),

terms as (
    select user_id, item_id, other_id, weight, value
    from matches
    qualify row_number() over (
        partition by user_id, item_id order by grade(weight) desc, bytewise(other_id)
    ) <= :k
)

-- Sum over pairs.
select
    user_id, item_id, sum(weight * value) / sum(weight) as raw_score,
    count(*) as support, 1 / sum(weight) as factor
from terms
group by user_id, item_id
