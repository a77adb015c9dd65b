-- One row per item that some user has: its base score, which ../popular/popular_scores.sql
-- gives to everyone. It is 0 for an item that nobody likes.
select
    item_id, n_users,
    case
        when n_likes > 0 then popularity * fast_trend * power(slow_trend, 0.3) * well_liked else 0
    end as base_score
from item_signals
where n_users > 0
