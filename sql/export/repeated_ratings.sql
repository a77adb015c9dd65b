-- A problem for each item that a user has rated twice.
select
    'Choose --duplicates latest, first or mean: repeated ratings by user '
    || cast(user_id as varchar) as problem
from events
group by user_id, item_id
having count(rating) > 1
