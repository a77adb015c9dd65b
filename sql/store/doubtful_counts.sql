-- One row per loaded count that could be an increment or a running total. One that
-- equals the stored count is a repeat if it has the same date, or if the load
-- holds every pair that is counted, as a longer export of the same data does.
with uncertain as (
    select * from matching_lines
    where not is_certain
),

matched_pairs as (
    select distinct
        user_id,
        item_id
    from uncertain
)

select
    uncertain.user_id,
    uncertain.item_id,
    uncertain.old_quantity,
    uncertain.quantity
from uncertain
where
    grade(uncertain.quantity - uncertain.old_quantity) <> 0
    or (
        uncertain.rated_at is null
        and (select count(*) from matched_pairs) < (
            select count(*) from ratings
            where row_count(ratings.quantity, ratings.rating) > 0
        )
    )
