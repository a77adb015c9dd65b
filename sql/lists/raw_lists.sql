-- The n best offers of each user.
with numbered as (
    select
        user_id, item_id, raw_score, support, source,
        row_number() over (
            partition by user_id order by tier asc, grade(merit) desc, bytewise(item_id)
        ) as rank
    from offers
)

select * from numbered
where rank <= :n
