-- One row per user and item: its strength, which says how much the user likes the item. A
-- strength below 0 is a dislike.
--
-- A rating x of the way up the scale gives 1 - 2 * (1 - x)^2, and at least -0.5. So one to five
-- stars give -0.5, -0.125, 0.5, 0.875 and 1.
-- Without a rating, interactions of total weight q give 1 + ln(q), or q if that is below 1, so a
-- huge count cannot swamp the rest. That is multiplied by 0.625 where the data also has ratings,
-- and by -0.5 where the total is negative.
-- Inputs: pair_totals, or own_pair_totals.sql for the users who are asked about.
with ends as (
    -- One row, with the ends of the rating scale.
    -- The bottom is at most 1 (0 on a scale that ends at 1), even if everyone gave 4s and 5s.
    select highest, lowest, least(lowest, case when highest > 1 then 1 else 0 end) as bottom
    from rating_scale
),

measured as (
    select
        pair.*,
        case
            when pair.rating is null
                then
                    (least(abs(pair.weight), 1) + ln(greatest(abs(pair.weight), 1)))
                    * case
                        when pair.weight < 0 then -0.5
                        when ends.lowest < ends.highest then 0.625
                        else 1
                    end
            when pair.rating >= coalesce(ends.highest, pair.rating) then 1
            when pair.rating <= ends.bottom then -0.5
            else
                greatest(
                    1 - 2 * square((ends.highest - pair.rating) / (ends.highest - ends.bottom)),
                    -0.5
                )
        end as strength
    from pair_totals as pair
    cross join ends
)

select user_id, item_id, rated_at, strength from measured
