-- One row: the newest time in seconds, and how many occasions there are, and with a time.
-- A time that is still to come counts only if all are.
select
    coalesce(
        max(
            case
                when in_seconds(rated_at) < in_seconds(current_timestamp) + 86400
                    then in_seconds(rated_at)
            end
        ),
        max(in_seconds(rated_at))
    ) as newest,
    count(*) as n_occasions, count(rated_at) as n_timed
from occasions
