-- The events that count when the latest rating wins: by time, then by place in
-- the file, then (in a table, which has no order) the highest. Interactions all count.
with numbered as (
    select
        events.*,
        row_number() over (
            partition by events.user_id, events.item_id, events.rating is null
            order by events.rated_at desc nulls last, events.seq desc, events.rating desc
        ) as place
    from events
)

select * from numbered
where place = 1 or rating is null
