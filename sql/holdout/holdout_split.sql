-- One row: the split on which a fit learns its weights. The time split is the most like real use,
-- then the last split, then the random one. The first of them that tests 30 users is chosen.
-- Where users seldom come back, the time split will also do if 100 of them can be replayed.
-- :holdout is the best split to consider. It is 'time', except that evaluate passes the kind of
-- its own split, so that a model learns for the task that it is tested on.
select
    case
        when :holdout = 'random' or by_last < 30 then 'random'
        when :holdout = 'last' then 'last'
        when by_time >= 30 or (:n_replayed > 0 and by_replay >= 100) then 'time'
        else 'last'
    end as split
from split_reach
