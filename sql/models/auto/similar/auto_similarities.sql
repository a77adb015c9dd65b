-- One row per item and item that its audience or text proposes: shared audience, plus
-- agreement of ratings, plus the cosine of their text. One shared user counts for
-- almost nothing, and support is the number of users who like both.
-- Where the items have vectors, this name stands for the sum with vector_similarities.sql.
with proposals as (
    select item_id, other_item_id, 0 as cosine from audience_proposals
    union all
    select item_id, other_item_id, weight as cosine from text_knn_weights
),

proposed as (
    select item_id, other_item_id, max(cosine) as cosine from proposals
    group by item_id, other_item_id
),

shared_tastes as (
    -- Sum over pairs.
    select
        pair.item_id, pair.other_item_id, sum(one.liked * other.liked) as n_fans,
        sum(one.surprise * other.surprise) as product
    from proposed as pair
    inner join tastes as one on pair.item_id = one.item_id
    inner join tastes as other on pair.other_item_id = other.item_id and one.user_id = other.user_id
    group by pair.item_id, pair.other_item_id
),

sums as (
    select item_id, sum(liked) as n_fans, sum(surprise * surprise) as squares, count(*) as n_users
    from tastes
    group by item_id
),

typical as (
    select greatest(sum(squares) / sum(n_users), 1e-3) as square from sums
),

sizes as (
    select
        sums.item_id, sqrt(sums.n_fans + 5) as reach,
        sqrt(sums.squares + 10 * typical.square) as norm
    from sums
    cross join typical
),

by_users as (
    select
        pair.item_id, pair.other_item_id, pair.n_fans,
        greatest(pair.n_fans - 0.99, 0) / (one.reach * other.reach)
        + case when pair.n_fans > 1 then 0.5 * pair.product / (one.norm * other.norm) else 0 end
            as weight
    from shared_tastes as pair
    inner join sizes as one on pair.item_id = one.item_id
    inner join sizes as other on pair.other_item_id = other.item_id
)

select
    proposed.item_id, proposed.other_item_id,
    coalesce(by_users.weight, 0) + text_similarity(proposed.cosine) as weight,
    cast(coalesce(by_users.n_fans, 0) as bigint) as support
from proposed
left join by_users
    on proposed.item_id = by_users.item_id and proposed.other_item_id = by_users.other_item_id
