-- One row per event, with whether it is held out. A hash gives each visit a number below
-- :n_draws, and those from :first_draw up to :end_draw are held out. The folds of a
-- cross-validation are adjacent ranges of these numbers. A guest's event has no number.
with drawn as (
    select
        visits.*,
        id_hash(:salt || cast(visits.user_id as varchar) || ':' || visits.visit) % :n_draws as draw
    from visits
)

select
    drawn.*,
    drawn.draw >= :first_draw and drawn.draw < :end_draw as held_out
from drawn
