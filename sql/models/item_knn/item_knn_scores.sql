-- One row per user and item: the weighted mean of the user's ratings of the k items that are most
-- similar to it, among those that they rated.
-- Under the setting center, own_ratings is bound to centered ratings or to residuals, and what was
-- subtracted is added back afterwards (see ../../neighbours/recentered.sql).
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
