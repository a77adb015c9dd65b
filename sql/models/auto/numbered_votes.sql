-- The votes, with a number in place of their purpose. A product of matrices joins on that sooner.
-- Inputs: all_votes (auto_votes.sql and newest/newest_votes.sql).
select
    user_id, item_id, signal_id, name, weight, value,
    case when purpose = 'visit' then 1 else 0 end as in_visit
from all_votes
