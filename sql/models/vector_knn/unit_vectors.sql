-- One row per item: its vector divided by its norm, so that the inner product of two of them is
-- their cosine. A vector that cannot be compared with the others stops the statement.
with first_vector as (
    select item_id, n_numbers from measured_vectors
    order by bytewise(item_id)
    limit 1
)

select vectors.item_id, divided(vectors.numbers, vectors.norm) as numbers
from measured_vectors as vectors
cross join first_vector
where
    case
        -- Both engines order NaN above infinity.
        when vectors.norm >= cast('Infinity' as double)
            then fail(
                'The ' || :vector_column || ' of item ' || cast(vectors.item_id as varchar)
                || ' is not a list of finite numbers. Correct it, or set it to null.'
            )
        when vectors.n_numbers <> first_vector.n_numbers
            then fail(
                'The ' || :vector_column || ' of item ' || cast(vectors.item_id as varchar)
                || ' has ' || cast(vectors.n_numbers as varchar) || ' numbers, and that of item '
                || cast(first_vector.item_id as varchar) || ' has '
                || cast(first_vector.n_numbers as varchar) || '. Give all vectors the same length.'
            )
    end is null
