-- One row per user with relevant items: the metrics of their list of :n items.
-- nDCG divides the list's gain by that of an ideal list, whose first places hold as many of the
-- user's relevant items as fit.
with ideal_places as (
    select
        user_id,
        cast(row_number() over (partition by user_id order by item_id) as double) as place
    from relevant_items
),

ideals as (
    select
        user_id,
        count(*) as n_relevant,
        sum(case when place <= :n then 1 / ln(place + 1) end) as gain
    from ideal_places
    group by user_id
),

places as (
    select
        user_id,
        cast(hit as double) as hit,
        cast(n_users as double) as n_users,
        cast(rank as double) as place,
        sum(hit) over (partition by user_id order by rank) as n_hits
    from list_hits
)

select
    ideals.user_id,
    coalesce(sum(places.hit), 0) / :n as precision_at_n,
    coalesce(sum(places.hit), 0) / ideals.n_relevant as recall,
    coalesce(sum(places.hit / ln(places.place + 1)), 0) / ideals.gain as ndcg,
    coalesce(sum(places.hit * places.n_hits / places.place), 0)
    / least(ideals.n_relevant, :n) as average_precision,
    coalesce(max(places.hit / places.place), 0) as reciprocal_rank,
    coalesce(max(places.hit), 0) as any_hit,
    coalesce(sum(places.n_users), 0) as popularity,
    count(places.place) as n_places
from ideals
left join places on ideals.user_id = places.user_id
group by ideals.user_id, ideals.n_relevant, ideals.gain
