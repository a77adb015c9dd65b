-- The few eligible scores that decide a list: each user's n best, and the lowered ones. The cut
-- comes first and leaves room for the barred pairs, so that only few rows are compared with those.
-- Inputs: unfiltered (eligible_scores.sql, with no pair barred), barred_pairs (user_id, item_id).
with barred_counts as (
    select user_id, count(*) as n_barred from barred_pairs
    group by user_id
),

placed as (
    select
        pair.*, coalesce(barred_counts.n_barred, 0) as n_barred,
        row_number() over (
            partition by pair.user_id order by grade(pair.sort_score) desc, bytewise(pair.item_id)
        ) as place
    from unfiltered as pair
    left join barred_counts on pair.user_id = barred_counts.user_id
)

select
    pair.user_id, pair.item_id, pair.raw_score, pair.support, pair.sort_score, pair.tier,
    pair.is_lowered
from placed as pair
where
    (pair.is_lowered or pair.place <= :n + pair.n_barred)
    and not exists (
        select 1 from barred_pairs
        where barred_pairs.user_id = pair.user_id and barred_pairs.item_id = pair.item_id
    )
