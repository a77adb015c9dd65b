-- Some rows of users, each with its user's purpose. Inputs: own_rows (user_id, …).
select own_rows.*, user_purposes.purpose
from own_rows
inner join user_purposes on own_rows.user_id = user_purposes.user_id
