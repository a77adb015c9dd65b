-- One row per item, as in popularity.sql, but under the setting half_life: each user who likes the
-- item adds the share of their like that has not faded.
select
    strengths.item_id, count(case when grade(strengths.strength) <> 0 then 1 end) as n_users,
    sum(case when grade(strengths.strength) > 0 then freshness.share else 0 end) as base_score
from strengths
inner join freshness
    on strengths.user_id = freshness.user_id and strengths.item_id = freshness.item_id
group by strengths.item_id
