-- One row per item that is asked about and other item: the cosine of their vectors, without the
-- biases. The vector of an item with n users is first multiplied by sqrt(n / (n + 10)), so an item
-- with few users ranks lower. The support is the other item's number of users.
-- Inputs: item_factors (item_id, dimension, value, variance) and factored_items (item_id, n_users).
with tastes as (
    select item_id, dimension, value, variance from item_factors
    where dimension >= :first_taste
),

lengths as (
    select item_id, sqrt(sum(value * value + variance)) as length
    from tastes
    group by item_id
),

directions as (
    select
        tastes.item_id, tastes.dimension, items.n_users,
        tastes.value / lengths.length * sqrt(items.n_users / (items.n_users + 1e1)) as value
    from tastes
    inner join lengths on tastes.item_id = lengths.item_id
    inner join factored_items as items on tastes.item_id = items.item_id
    where grade(lengths.length) > 0
),

asked_directions as (
    select item_id, dimension, value from directions
    where item_id in (select asked.item_id from asked)
)

-- Sum over pairs.
select
    one.item_id, other.item_id as other_item_id, sum(one.value * other.value) as weight,
    cast(sum(other.n_users) / count(*) as bigint) as support
from asked_directions as one
inner join directions as other on one.dimension = other.dimension and one.item_id <> other.item_id
group by one.item_id, other.item_id
