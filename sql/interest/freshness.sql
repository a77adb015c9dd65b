-- One row per user and item: the share of its strength that is left under the setting half_life.
-- Each event halves once per half_life days, and the share is the weighted mean over the events.
-- Halving stops after ten half-lives, or old events would all round to 0 and tie. An event
-- without a time does not age.
-- Inputs: clocks (clocks.sql, or own_clocks.sql where all_user_events is bound to history).
with aged as (
    select
        o.user_id, o.item_id, abs(coalesce(o.weight, 1)) as weight,
        coalesce(clocks.newest - in_seconds(o.rated_at), 0) / 86400 as days
    from all_user_events as o
    inner join clocks on o.user_id = clocks.user_id
)

select
    user_id, item_id,
    sum(weight * power(cast(0.5 as double), least(greatest(days, 0) / :half_life, 10)))
    / nullif(sum(weight), 0) as share
from aged
group by user_id, item_id
