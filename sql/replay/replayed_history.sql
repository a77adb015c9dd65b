-- One row per question and event that its owner had before it, as in ../newest/dated_history.sql.
-- Inputs: questions (numbered_questions.sql, with a user_id for each) and
-- all_events (the user events, those to predict too).
select
    questions.user_id, own.item_id, own.rating, own.rated_at, own.event, own.weight, 0 as turn,
    questions.newest
from questions
inner join all_events as own on questions.owner_id = own.user_id
where own.rated_at is null or own.rated_at < questions.rated_at
