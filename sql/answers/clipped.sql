-- The same rows with a score: raw_score held inside the rating scale.
-- Input: raw (raw_score, …).
select
    raw.*,
    case
        when raw.raw_score is not null
            then least(greatest(raw.raw_score, scale.lowest), scale.highest)
    end as score
from raw
cross join rating_scale as scale
