-- One row per event, held out when it is among its user's last visits and the
-- user has others. Baskets with equal times, or none, go by their numbers; other
-- ties fall by a hash.
with dated as (
    select
        user_id,
        visit,
        max(rated_at) as rated_at,
        max(length(basket_id)) as n_digits,
        max(bytewise(basket_id)) as basket_id,
        md5(:salt || cast(user_id as varchar) || ':' || visit) as draw
    from visits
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
