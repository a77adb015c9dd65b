-- The vectors that auto compares: the finite ones of the most common length. Nobody asked it to
-- read the column, so an odd vector is left out, where vector_knn would stop.
-- Input: lengths (n_numbers), with a row for each vector that has a say in the length.
with usual as (
    select n_numbers from lengths
    group by n_numbers
    order by count(*) desc, n_numbers asc
    limit 1
)

select vectors.item_id, vectors.numbers, vectors.n_numbers, vectors.norm
from measured_vectors as vectors
inner join usual on vectors.n_numbers = usual.n_numbers
where vectors.norm < cast('Infinity' as double)
