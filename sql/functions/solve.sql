-- The solution of some linear equations with a positive definite matrix, by Gauss-Jordan
-- elimination. The entries go row by row, each row starting with its right side.
select list_filter(
    list_reduce(
        range(1, len(:entries) // (:size + 1) + 1),
        lambda m, p: list_transform(
            m,
            lambda x, i: case
                when (i - 1) // (:size + 1) = p - 1 then x / m[(p - 1) * (:size + 2) + 2]
                else x - m[i - (i - 1) % (:size + 1) + p] / m[(p - 1) * (:size + 2) + 2]
                    * m[(p - 1) * (:size + 1) + (i - 1) % (:size + 1) + 1]
            end
        ),
        :entries
    ),
    lambda x, i: (i - 1) % (:size + 1) = 0
)
