-- One row: the split on which a fit learns its weights. The time split is the most like real use,
-- then the last split, then the random one. The first of them that tests 30 users is chosen.
-- :holdout is the best split to consider. It is 'time', except that evaluate passes the kind of
-- its own split, so that a model learns for the task that it is tested on.
select
    case
        when :holdout = 'random' or by_last < 30 then 'random'
        when :holdout = 'last' or by_time < 30 then 'last'
        else 'time'
    end as split
from split_reach
