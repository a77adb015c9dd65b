-- One row per user and item: the share of its weight that is left at the newest
-- time. Each occasion ages by itself, and stops halving after ten half-lives,
-- before the tie rule would see only zeros. One without a time does not age.
-- Input: clocks (user_id, newest).
with aged as (
    select
        o.user_id, o.item_id, abs(coalesce(o.weight, 1)) as weight,
        coalesce(clocks.newest - in_seconds(o.rated_at), 0) / 86400 as days
    from all_occasions as o
    inner join clocks on o.user_id = clocks.user_id
)

select
    user_id, item_id,
    sum(weight * power(cast(0.5 as double), least(greatest(days, 0) / :half_life, 10)))
    / nullif(sum(weight), 0) as share
from aged
group by user_id, item_id
