-- A replay's totals under the user behind each question, since an interval counts users.
-- Inputs: question_totals (list_totals.sql or error_totals.sql) and questions (user_id, owner_id).
select questions.owner_id as user_id, totals.metric, totals.total, totals.n
from question_totals as totals
left join questions on totals.user_id = questions.user_id
