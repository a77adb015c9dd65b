-- The k weights of largest size that predict each item from the others (Steck 2019).
-- Read from the other end, they are the weights for interest/votes.sql.
-- Input: inverse (item_id, other_item_id, entry, diagonal, support), the inverse of
-- ease_gram.sql with regularization added to its diagonal, which NumPy computes.
with coefficients as (
    select item_id, other_item_id, 0 - entry / diagonal as weight, support from inverse
)

select item_id, other_item_id, weight, support
from coefficients
where grade(weight) <> 0
qualify row_number() over (
    partition by item_id order by grade(abs(weight)) desc, bytewise(other_item_id)
) <= :k
