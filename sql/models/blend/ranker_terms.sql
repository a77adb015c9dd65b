-- A blend of rankers' score by model and by the user's items, for explain and reasons. What no
-- item accounts for, such as an item's popularity, is one more row of its model.
-- Inputs: terms, from blend_scores.sql, and model_terms, which is scaled_terms.sql for each model.
with by_item as (
    select
        terms.kind, terms.user_id, terms.item_id, model_terms.other_id, model_terms.value,
        terms.weight * model_terms.weight as weight
    from terms
    inner join model_terms
        on terms.user_id = model_terms.user_id and terms.item_id = model_terms.item_id
    where terms.kind = model_terms.model
),

rest as (
    select
        terms.kind, terms.user_id, terms.item_id, terms.other_id, terms.weight,
        terms.value - coalesce(sum(own.weight * own.value), 0) / terms.weight as value
    from terms
    left join by_item as own
        on terms.kind = own.kind and terms.user_id = own.user_id and terms.item_id = own.item_id
    group by terms.kind, terms.user_id, terms.item_id, terms.other_id, terms.weight, terms.value
)

select kind, user_id, item_id, other_id, weight, value from by_item
union all
select kind, user_id, item_id, other_id, weight, value from rest
where grade(value) <> 0
