-- The lists behind each model's figures, in three parts:
--   all:     every list of the model, for its own figures;
--   treated: its lists from the days on which the control group also got lists;
--   control: the control group's lists from those same days.
-- A gain compares the last two, so that a busy week is not mistaken for a better model.
with days as (
    select distinct model, sent_on from sent_lists
),

shared_days as (
    select model, sent_on
    from days
    where
        model <> :control_name
        and sent_on in (select other.sent_on from days as other where other.model = :control_name)
)

select model, 'all' as part, user_id, sent_at
from sent_lists
union all
select
    shared_days.model,
    case when lists.model = :control_name then 'control' else 'treated' end as part,
    lists.user_id,
    lists.sent_at
from shared_days
inner join sent_lists as lists on shared_days.sent_on = lists.sent_on
where lists.model in (shared_days.model, :control_name)
