-- The rows of auto_priors.sql for the new items. Each starts like the items with the fewest users.
with least_known as (
    select purpose, avg(prior) as prior, avg(base_score) as base_score
    from auto_priors
    where n_users <= (select min(fewest.n_users) from auto_priors as fewest)
    group by purpose
)

select
    least_known.purpose, new_items.id as item_id, 0 as n_users, least_known.prior,
    least_known.base_score
from new_items
cross join least_known
