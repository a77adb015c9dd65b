-- The solution of a system of linear equations whose matrix is positive definite, by Gauss-Jordan
-- elimination. The entries are one array, row after row, and each row starts with its right-hand
-- side.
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
