-- One row per user and item: how strongly it speaks for the item or, below 0, against it.
-- One to five stars give -0.5, -0.125, 0.5, 0.875 and 1. A count adds its logarithm,
-- so that a huge one cannot swamp the rest.
with ends as (
    -- A scale starts at 1 or 0, even if everyone gave 4s and 5s.
    select highest, lowest, least(lowest, case when highest > 1 then 1 else 0 end) as bottom
    from rating_scale
)

select
    pair.user_id, pair.item_id, pair.rated_at,
    case
        when pair.rating is null
            then
                (least(abs(pair.weight), 1) + ln(greatest(abs(pair.weight), 1)))
                * case
                    when pair.weight < 0 then -0.5 when ends.lowest < ends.highest then 0.625 else 1
                end
        when pair.rating >= coalesce(ends.highest, pair.rating) then 1
        when pair.rating <= ends.bottom then -0.5
        else
            greatest(
                1 - 2 * square((ends.highest - pair.rating) / (ends.highest - ends.bottom)), -0.5
            )
    end as strength
from pair_totals as pair
cross join ends
