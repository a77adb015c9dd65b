-- The held-out items that a list should have found: those bought, or rated near the top.
-- Inputs: held_totals and held_strengths, which are ../interest/ over held_out_user_events.
select held_totals.user_id, held_totals.item_id
from held_totals
inner join held_strengths
    on held_totals.user_id = held_strengths.user_id and held_totals.item_id = held_strengths.item_id
where held_strengths.strength >= case when held_totals.rating is null then 1e-9 else 0.8 end
