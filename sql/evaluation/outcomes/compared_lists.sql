-- The lists behind each model's figures, in three parts:
--   all:     every list of the model, for its own figures;
--   treated: its lists from the days on which the control group also got lists;
--   control: the control group's lists from those same days.
-- A gain compares the last two, so that a busy week is not mistaken for a better model.
with days as (
    select distinct model, sent_on from sent_lists
),

shared_days as (
    select treated.model, treated.sent_on
    from days as treated
    inner join days as control on treated.sent_on = control.sent_on
    where treated.model <> 'control' and control.model = 'control'
)

select model, 'all' as part, user_id, sent_at
from sent_lists
union all
select
    shared_days.model,
    case when lists.model = 'control' then 'control' else 'treated' end as part,
    lists.user_id,
    lists.sent_at
from shared_days
inner join sent_lists as lists on shared_days.sent_on = lists.sent_on
where lists.model in (shared_days.model, 'control')
