-- One row per place in the arrays that a function was given.
-- Input: arguments (recsql_items, recsql_ratings).
with arrays as (
    select cast(recsql_items as varchar[]) as items, cast(recsql_ratings as double[]) as ratings
    from arguments
),

sizes as (
    select
        items, ratings, coalesce(array_length(items, 1), 0) as n_items,
        coalesce(array_length(ratings, 1), 0) as n_ratings
    from arrays
)

select unnest(items) as element, unnest(ratings) as value, generate_subscripts(items, 1) as turn
from sizes
where
    case
        when n_ratings in (0, n_items) then 1
        else fail('There are ' || n_items || ' items and ' || n_ratings || ' ratings.')
    end = 1
