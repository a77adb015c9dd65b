-- One row per event, with whether it is held out. A user's :last latest visits are held out,
-- provided that the user has an earlier one to train on.
-- Visits are ordered by time. If times are equal or missing, the basket with the higher number is
-- the later one (a longer id counts as higher). A hash settles any other tie.
with dated as (
    select
        user_id,
        visit,
        max(rated_at) as rated_at,
        max(length(basket_id)) as n_digits,
        max(bytewise(basket_id)) as basket_id,
        md5(:salt || cast(user_id as varchar) || ':' || visit) as draw
    from visits
    where visit is not null
    group by user_id, visit
),

numbered as (
    select
        user_id,
        visit,
        row_number() over (
            partition by user_id
            order by
                rated_at desc nulls last,
                n_digits desc nulls last,
                bytewise(basket_id) desc nulls last,
                bytewise(draw)
        ) as place,
        count(*) over (partition by user_id) as n_visits
    from dated
)

select
    visits.*,
    numbered.place <= :last and numbered.n_visits > :last as held_out
from visits
left join numbered
    on visits.user_id = numbered.user_id and visits.visit = numbered.visit
