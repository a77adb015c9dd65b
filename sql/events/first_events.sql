-- The events that count when the first rating wins. Interactions all count.
with numbered as (
    select
        events.*,
        row_number() over (
            partition by events.user_id, events.item_id, events.rating is null
            order by events.rated_at asc nulls last, events.seq asc, events.rating desc
        ) as place
    from events
)

select * from numbered
where place = 1 or rating is null
