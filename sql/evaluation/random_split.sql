-- One row per event, held out when its visit's hash lies between two bounds.
-- The folds of a cross-validation are adjacent ranges.
with drawn as (
    select
        visits.*,
        md5(:salt || cast(visits.user_id as varchar) || ':' || visits.visit) as draw
    from visits
)

select
    drawn.*,
    bytewise(drawn.draw) >= :first_draw and bytewise(drawn.draw) < :end_draw as held_out
from drawn
