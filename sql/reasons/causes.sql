-- One row per listed user and item: the user's own item that did most to put it there.
-- Other users are never a reason, and nor is an item that the user disliked, or one that goes with
-- the listed item only by chance.
-- Inputs: terms (kind, user_id, item_id, other_id, weight, value), as explain shows them,
-- and own_strengths (../interest/strengths.sql over history). That is empty for a ranking
-- model, whose values already have the strengths' signs.
with contributions as (
    select user_id, item_id, other_id, sum(weight * value) as contribution
    from terms
    where
        kind not in ('user', 'factor') and other_id is not null and value > 0
        and not exists (
            select 1 from own_strengths as own
            where own.user_id = terms.user_id and own.item_id = terms.other_id and own.strength <= 0
        )
        and not exists (
            select 1 from chance_pairs as chance
            where chance.item_id = terms.other_id and chance.other_item_id = terms.item_id
        )
    group by user_id, item_id, other_id
),

highest as (
    select user_id, item_id, grade(max(contribution)) as best
    from contributions
    where contribution > 0
    group by user_id, item_id
)

select own.user_id, own.item_id, own.other_id as other_item_id, own.contribution
from contributions as own
inner join highest on own.user_id = highest.user_id and own.item_id = highest.item_id
where own.contribution > 0 and grade(own.contribution) = highest.best
qualify
    row_number() over (partition by own.user_id, own.item_id order by bytewise(own.other_id)) = 1
