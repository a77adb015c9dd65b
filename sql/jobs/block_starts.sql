-- One row per block of a job, with the block's first id. A block has about block_rows
-- rows of the input, and all the rows of one id are in the same block.
-- Input: cut (id), with a row for each unit of work.
with running as (
    select id, sum(count(*)) over (order by id) - count(*) as n_before
    from cut
    where id is not null
    group by id
)

select id
from running
qualify row_number() over (partition by floor(n_before / :block_rows) order by id) = 1
