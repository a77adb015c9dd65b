-- One row per described item: what its positive scores are multiplied by.
-- Input: factors (item_id, factor), the value of the caller's expression.
select
    item_id,
    case
        when factor >= 0 and factor < 1e300 then factor
        else fail('boost is negative or null for item ' || cast(item_id as varchar))
    end as boost
from factors
