-- The n users who score highest for one item, of those whom it may be offered to.
-- Input: appeals (user_id, raw_score), the model's scores for that item.
with numbered as (
    select
        user_id, raw_score,
        row_number() over (order by grade(raw_score) desc, bytewise(user_id)) as rank
    from appeals
)

select * from numbered
where rank <= :n
