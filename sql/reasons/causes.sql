-- One row per listed user and item: the user's own item that did most to put it there.
-- Other users are never a reason, and nor is an item that the user disliked.
-- Input: terms (kind, user_id, item_id, other_id, weight, value), as explain shows them.
-- Also own_strengths (../interest/strengths.sql over history).
with contributions as (
    select user_id, item_id, other_id, sum(weight * value) as contribution
    from terms
    where
        kind not in ('user', 'factor') and other_id is not null
        and not exists (
            select 1 from own_strengths as own
            where own.user_id = terms.user_id and own.item_id = terms.other_id and own.strength <= 0
        )
    group by user_id, item_id, other_id
)

select user_id, item_id, other_id as other_item_id
from contributions
where contribution > 0
qualify
    row_number() over (
        partition by user_id, item_id order by grade(contribution) desc, bytewise(other_id)
    ) = 1
