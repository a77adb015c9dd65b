-- One row per item: its share of the most likes, how many times more of them than usual
-- are recent, and how well it is liked. An age is the share of all rows that came later,
-- which suits data of any pace. Each measure is damped, since a few rows say little.
-- Input: unrated_items (item_id), which get a row too.
with interest as (
    select
        item_id, rated_at, least(strength, 1) as liking, greatest(least(strength, 1), 0) as liked
    from strengths
),

ages as (
    select
        rated_at,
        (sum(count(*)) over (order by rated_at desc) - count(*)) / sum(count(*)) over () as age
    from interest
    where rated_at is not null
    group by rated_at
),

sums as (
    select
        interest.item_id, count(*) as n_users, sum(interest.liking) as liking,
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
