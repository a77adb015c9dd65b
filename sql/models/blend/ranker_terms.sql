-- The score of a blend of ranking models, split up for explain and for reasons. There is one row
-- per user, item, model and item of the user's that adds to that model's score. The rest of a
-- model's score, such as the item's popularity, is one more row with no other_id.
-- Inputs: terms (the CTE in blend_scores.sql) and model_terms (scaled_terms.sql, for every model
-- together).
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
