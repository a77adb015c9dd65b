-- The fit's priors, and for each newcomer that of the items with the fewest users.
-- Place 0 puts it on every shortlist.
with least_known as (
    select purpose, avg(prior) as prior, avg(merit) as merit
    from auto_priors
    where n_users <= (select min(fewest.n_users) from auto_priors as fewest)
    group by purpose
)

select purpose, item_id, n_users, prior, merit, place from auto_priors
union all
select
    least_known.purpose, newcomers.id as item_id, 0 as n_users, least_known.prior,
    least_known.merit, 0 as place
from newcomers
cross join least_known
