-- A visitor's rows from the arrays that a function was given. An item that is named twice
-- keeps its first place and its last value. Input: elements (item_id, value, turn).
with numbered as (
    select
        item_id, value, min(turn) over (partition by item_id) as first_turn,
        row_number() over (partition by item_id order by turn desc) as place
    from elements
    where item_id is not null
)

select request.user_id, numbered.item_id, numbered.value, numbered.first_turn as turn
from numbered
cross join request
where numbered.place = 1
