-- One row per term of one ranking model's score of a candidate, scaled as scaled_values.sql scales
-- the whole score.
-- Inputs: terms (that model's) and scales (the CTE in scaled_values.sql).
with wanted as (
    select
        terms.user_id, terms.item_id, terms.other_id, terms.value,
        terms.weight / scales.largest as weight
    from candidates
    inner join terms on candidates.user_id = terms.user_id and candidates.item_id = terms.item_id
    inner join scales on terms.user_id = scales.user_id
    where grade(scales.largest) > 0
)

select cast(:model as varchar) as model, user_id, item_id, other_id, weight, value from wanted
