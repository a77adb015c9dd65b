-- One row per user and item: the weighted mean of the item's ratings by the k users who are most
-- similar to this user, among those who rated it.
-- Under the setting center, rated is bound to centered ratings or to residuals, and what was
-- subtracted is added back afterwards (see ../../neighbours/recentered.sql). That is the default.
with matches as (
    select pair.user_id, rated.item_id, pair.other_user_id, pair.weight, rated.rating as value
    from user_neighbours as pair
    inner join rated on pair.other_user_id = rated.user_id
),

terms as (
    select user_id, item_id, other_user_id as other_id, weight, value
    from matches
    qualify row_number() over (
        partition by user_id, item_id order by grade(weight) desc, bytewise(other_user_id)
    ) <= :k
)

-- Sum over pairs.
select
    user_id, item_id, sum(weight * value) / sum(weight) as raw_score,
    count(*) as support, 1 / sum(weight) as factor
from terms
group by user_id, item_id
