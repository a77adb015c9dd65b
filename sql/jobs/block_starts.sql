-- The first id of each block of about block_rows rows. Input: cut (id), a row per unit of work.
with running as (
    select id, sum(count(*)) over (order by id) - count(*) as n_before
    from cut
    where id is not null
    group by id
)

select id
from running
qualify row_number() over (partition by floor(n_before / :block_rows) order by id) = 1
