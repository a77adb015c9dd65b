-- One row per user and item, as least squares takes it (Hu, Koren and Volinsky 2008). Every item
-- counts once as a 0, and the user's own count for weight more: a like as a 1, and a dislike as
-- its strength, which is below 0. The target is that number times all that it counts for.
-- The rest of als is in ../factors/.
select
    user_id, item_id, :confidence * abs(strength) as weight,
    (1 + :confidence * abs(strength)) * case when strength > 0 then 1 else strength end as target
from strengths
where grade(strength) <> 0
