-- The examples on which a blend of ranking models learns its weights. There is one row per held-out
-- user, candidate item and model, with the model's value and whether the user went on to want the
-- item. A user's candidates are the best few items of each model.
-- Inputs: model_values (as in ../blend_scores.sql, but computed without the held-out rows).
with offered as (
    select model, user_id, item_id, value
    from model_values
    where :repeats or not exists (
        select 1 from history
        where history.user_id = model_values.user_id and history.item_id = model_values.item_id
    )
),

nominated as (
    select model, user_id, item_id, value
    from offered
    qualify row_number() over (
        partition by model, user_id order by grade(value) desc, bytewise(item_id)
    ) <= :nominees
),

pairs as (
    select distinct user_id, item_id from nominated
),

wants as (
    select user_id, count(*) as n_wanted from wanted_items
    group by user_id
)

select
    pairs.user_id, pairs.item_id, offered.model, offered.value, wants.n_wanted,
    case when wanted_items.item_id is null then 0 else 1 end as wanted
from pairs
inner join offered on pairs.user_id = offered.user_id and pairs.item_id = offered.item_id
inner join wants on pairs.user_id = wants.user_id
left join wanted_items
    on pairs.user_id = wanted_items.user_id and pairs.item_id = wanted_items.item_id
