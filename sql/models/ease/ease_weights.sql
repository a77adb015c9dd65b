-- One row per item and each of the k items that best predict it (Steck 2019). A weight may be
-- negative, so the k are chosen by absolute value. ../../interest/reversed.sql turns these into the
-- links that votes follow.
-- NumPy adds regularization to the diagonal of ease_gram.sql and inverts that matrix.
-- Inputs: inverse (item_id, other_item_id, entry, diagonal, support).
with coefficients as (
    select item_id, other_item_id, 0 - entry / diagonal as weight, support from inverse
)

select item_id, other_item_id, weight, support
from coefficients
where grade(weight) <> 0
qualify row_number() over (
    partition by item_id order by grade(abs(weight)) desc, bytewise(other_item_id)
) <= :k
