-- One row: how far the data has moved since a fit, as the share of new rows and of new items.
-- A row that has gone counts like a new one. Where a user's rows differ and are as many as before,
-- nothing tells how many changed, so all of them count.
-- Inputs: fitted_fingerprints (user_id, n_rows, fingerprint; which the fit kept),
-- popular_items (item_id; the fit's) and mentions (item_id; the ratings or the events).
with both_prints as (
    select user_id, n_rows, 0 as n_fitted, fingerprint from fingerprints
    union all
    select user_id, 0 as n_rows, n_rows as n_fitted, 0 - fingerprint as fingerprint
    from fitted_fingerprints
),

users as (
    select
        sum(n_fitted) as n_fitted,
        case
            when sum(fingerprint) = 0 then 0
            when sum(n_rows) = sum(n_fitted) then sum(n_rows)
            else abs(sum(n_rows) - sum(n_fitted))
        end as n_changed
    from both_prints
    group by user_id
),

unseen_items as (
    select distinct item_id from mentions
    where not exists (
        select 1 from popular_items
        where popular_items.item_id = mentions.item_id
    )
)

select
    cast(coalesce(sum(n_changed), 0) as double) / greatest(sum(n_fitted), 1) as row_share,
    cast((select count(*) from unseen_items) as double)
    / (select greatest(count(*), 1) from popular_items) as item_share
from users
