-- One row per question of a replay, with the item that its owner took, the rating to predict, and
-- whether a list should find the item.
-- Inputs: questions (user_id, owner_id, item_id, rated_at) and known (the items that the list for
-- each question leaves out).
with own as (
    select distinct user_id, item_id from known
)

select
    questions.user_id, questions.item_id, drawn.rating,
    drawn.is_listed and own.item_id is null as is_relevant
from questions
inner join replay_draws as drawn
    on
        questions.owner_id = drawn.user_id and questions.item_id = drawn.item_id
        and questions.rated_at = drawn.rated_at
left join own
    on questions.user_id = own.user_id and questions.item_id = own.item_id
