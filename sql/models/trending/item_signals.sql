-- One row per item, with four measures of it:
--   popularity   its likes, as a share of the most liked item's
--   fast_trend   how much more recent its likes are than the average item's; 1 is average
--   slow_trend   the same, over a longer stretch
--   well_liked   how far its mean strength is above the mean of all items; 1 is average
--
-- A user counts at most once for an item, so one user's repeated hits make no trend. Each measure
-- is pulled toward the average by a few imaginary users, since a few real ones say little.
-- Inputs: unrated_items (item_id), which are items without events that also need a row.
with interest as (
    -- One row per user and item, with how far it counts as a like.
    -- A pair with a strength of 0, such as an impression, keeps its item's row and adds nothing.
    select
        item_id, least(strength, 1) as liking, greatest(least(strength, 1), 0) as liked,
        case when grade(strength) <> 0 then 1 end as counted,
        case when grade(strength) <> 0 then rated_at end as rated_at
    from strengths
),

sums as (
    -- One row per item, with the totals of its likes: plain, and faded by their age.
    select
        interest.item_id, count(interest.counted) as n_users, sum(interest.liking) as liking,
        sum(interest.liked) as n_likes,
        sum(case when ages.age is null then 0 else interest.liked end) as n_timed,
        sum(interest.liked * power(cast(0.5 as double), ages.age / :fast)) as fast,
        sum(interest.liked * power(cast(0.5 as double), ages.age / :slow)) as slow
    from interest
    left join ages on interest.rated_at = ages.rated_at
    group by interest.item_id
    union all
    select item_id, 0 as n_users, 0 as liking, 0 as n_likes, 0 as n_timed, 0 as fast, 0 as slow
    from unrated_items
),

usual as (
    select
        max(n_likes) as most_likes, sum(liking) / greatest(sum(n_users), 1) as liking,
        sum(fast) / nullif(sum(n_timed), 0) as fast, sum(slow) / nullif(sum(n_timed), 0) as slow
    from sums
)

select
    sums.item_id, sums.n_users, sums.n_likes,
    (sums.n_likes + 5) / (usual.most_likes + 5) as popularity,
    (coalesce(sums.fast / nullif(usual.fast, 0), 0) + 20) / (sums.n_timed + 20) as fast_trend,
    (coalesce(sums.slow / nullif(usual.slow, 0), 0) + 20) / (sums.n_timed + 20) as slow_trend,
    exp((sums.liking - sums.n_users * usual.liking) / (sums.n_users + 5)) as well_liked
from sums
cross join usual
