-- The rows whose user is one of the chosen. Inputs: unfiltered (user_id, …), chosen (user_id).
select * from unfiltered
where user_id in (select chosen.user_id from chosen)
