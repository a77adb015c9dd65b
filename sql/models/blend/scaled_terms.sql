-- One ranker's terms for the candidates, on the scale of scaled_values.sql.
-- Inputs: terms, that model's, and scales, from that file.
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
