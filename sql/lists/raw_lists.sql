-- Each user's list: their n best candidates, by tier and then by score.
-- Input: finalists (user_id, item_id, raw_score, support, sort_score, tier).
with numbered as (
    select
        user_id, item_id, raw_score, support, sort_score, tier,
        case when tier = 2 then 'popular' else 'model' end as source,
        row_number() over (
            partition by user_id order by tier asc, grade(sort_score) desc, bytewise(item_id)
        ) as rank
    from finalists
)

select * from numbered
where rank <= :n
