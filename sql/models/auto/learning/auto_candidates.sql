-- What the weights are learned on: under the built-in ones, each held-out user's best
-- items among those that they had before, and among those that they did not.
with marked as (
    select
        scores.user_id, scores.item_id, scores.raw_score,
        case when own_pulls.item_id is null then 0 else 1 end as is_repeat
    from scores
    left join own_pulls on scores.user_id = own_pulls.user_id and scores.item_id = own_pulls.item_id
)

select user_id, item_id, is_repeat
from marked
qualify row_number() over (
    partition by user_id, is_repeat order by grade(raw_score) desc, bytewise(item_id)
) <= :depth
