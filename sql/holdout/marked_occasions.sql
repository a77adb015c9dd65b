-- The occasions, with those held out that a fit learns its weights on: the newest tenth.
-- If under 30 users have rows on both sides of that, each user's last ones; and failing
-- that too, a random 15%. Under evaluate, holdout names the outer split, to be followed.
with moments as (
    select
        rated_at, sum(count(*)) over (order by rated_at desc) / sum(count(*)) over () as share_from
    from occasions
    where rated_at is not null and coalesce(weight, 1) <> 0
    group by rated_at
),

cutoff as (
    select max(rated_at) as rated_at from moments
    where share_from >= 0.1
),

spans as (
    select user_id, min(rated_at) as first_at, max(rated_at) as last_at
    from occasions
    where rated_at is not null and user_id is not null and coalesce(weight, 1) <> 0
    group by user_id
    having min(rated_at) < max(rated_at)
),

chosen as (
    select
        max(cutoff.rated_at) as cutoff,
        case
            when :holdout = 'random' or count(*) < 30 then 'random'
            when
                :holdout = 'last'
                or count(case
                    when spans.first_at < cutoff.rated_at and spans.last_at >= cutoff.rated_at
                        then 1
                end) < 30
                then 'last'
            else 'time'
        end as split
    from spans
    cross join cutoff
)

select
    occasions.*,
    coalesce(
        case chosen.split
            when 'time' then occasions.rated_at >= chosen.cutoff
            when 'last' then occasions.rated_at = spans.last_at
            else pair_hash(occasions.user_id, occasions.item_id) % 100 < 15
        end,
        false
    ) as held_out
from occasions
cross join chosen
left join spans on occasions.user_id = spans.user_id
