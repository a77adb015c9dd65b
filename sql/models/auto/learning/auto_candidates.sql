-- The pairs that the weights are learned on. Under the built-in weights, these are each held-out
-- user's best items among those that they had before, and among those that they did not.
-- Input: own_items (user_id, item_id).
with marked as (
    select
        scores.user_id, scores.item_id, scores.raw_score,
        case when own_items.item_id is null then 0 else 1 end as is_repeat
    from scores
    left join own_items on scores.user_id = own_items.user_id and scores.item_id = own_items.item_id
)

select user_id, item_id, is_repeat
from marked
qualify row_number() over (
    partition by user_id, is_repeat order by grade(raw_score) desc, bytewise(item_id)
) <= :n_candidates
