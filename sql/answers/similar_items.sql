-- The n nearest neighbours of each item that is asked about.
-- Input: neighbours (item_id, other_item_id, weight, support), from the model.
with numbered as (
    select
        item_id, other_item_id, weight as similarity, support,
        row_number() over (
            partition by item_id order by grade(weight) desc, bytewise(other_item_id)
        ) as rank
    from neighbours
    where grade(weight) > 0 and item_id in (select asked.item_id from asked)
)

select * from numbered
where rank <= :n
