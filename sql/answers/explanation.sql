-- The parts of one prediction: a row per term, and one for the mean or baseline that
-- they are added to, or for the fallback. Contributions add up to raw_score.
-- Inputs: terms (kind, user_id, item_id, other_id, weight, value) and raw_predictions.
with shares as (
    select
        terms.kind, terms.other_id, terms.weight, terms.value,
        scores.factor * terms.weight * terms.value as contribution
    from terms
    inner join scores on terms.user_id = scores.user_id and terms.item_id = scores.item_id
    where terms.item_id in (select asked_pair.item_id from raw_predictions as asked_pair)
),

rest as (
    select
        case when source = 'model' then :base_kind else source end as kind,
        raw_score - (select coalesce(sum(shares.contribution), 0) from shares) as contribution
    from raw_predictions
),

parts as (
    select kind, other_id, weight, value, contribution from shares
    union all
    select kind, null as other_id, null as weight, contribution as value, contribution from rest
    where kind <> ''
)

select
    *,
    row_number() over (
        order by
            case when weight is null then 0 else 1 end,
            grade(contribution) desc, bytewise(other_id) nulls first, bytewise(kind)
    ) as rank
from parts
