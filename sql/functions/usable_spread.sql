-- A standard deviation that is safe to divide by: a user's or an item's own if that is above 0,
-- else that of all ratings, else 1.
select
    case
        when grade(:own) > 0 then :own
        when grade(:common) > 0 then :common
        else 1
    end
