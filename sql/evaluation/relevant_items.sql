-- One row per held-out item that a list should find. Three things must hold: the user likes the
-- item, the user has training rows, and the item is not one of their own that lists leave out.
-- Inputs: held_totals and held_strengths (pair_totals.sql and strengths.sql of the held-out
-- user events that can be hits), and known (the user's own items among the training rows).
select held.user_id, held.item_id
from held_totals as held
inner join held_strengths
    on held.user_id = held_strengths.user_id and held.item_id = held_strengths.item_id
where
    case
        when cast(:liked as double) is null then grade(held_strengths.strength) > 0
        else held.rating >= cast(:liked as double)
    end
    and held.user_id in (select ratings.user_id from ratings)
    and not exists (
        select 1 from known
        where known.user_id = held.user_id and known.item_id = held.item_id
    )
