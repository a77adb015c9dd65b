-- One row per user and item that they like or dislike, in the form that weighted least squares
-- needs (Hu, Koren and Volinsky 2008). The rest of als is in ../factors/.
-- Every pair of a user and an item counts once as a 0, and needs no row. A pair with a row counts 1
-- + weight times, and its preference is 1 for a like and its strength for a dislike.
--   target = (1 + weight) * preference
select
    user_id, item_id, :confidence * abs(strength) as weight,
    (1 + :confidence * abs(strength)) * case when strength > 0 then 1 else strength end as target
from strengths
where grade(strength) <> 0
