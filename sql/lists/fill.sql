-- Popular items as offers, for the users whom the model gives fewer than n.
-- Input: popular_shortlist, shortlist.sql for short_users over the popular items.
-- Also eligible (as in top_scores.sql).
with short_users as (
    select request.user_id
    from request
    left join model_offers on request.user_id = model_offers.user_id and model_offers.tier = 1
    group by request.user_id
    having count(model_offers.item_id) < :n
),

spoken_for as (
    select user_id, item_id from known
    where user_id in (select short_users.user_id from short_users)
    union all
    select user_id, item_id from eligible
    where user_id in (select short_users.user_id from short_users)
)

select
    offer.user_id, offer.item_id, cast(null as double) as raw_score, 0 as support,
    'popular' as source, 2 as tier, offer.merit
from popular_shortlist as offer
where not exists (
    select 1 from spoken_for
    where spoken_for.user_id = offer.user_id and spoken_for.item_id = offer.item_id
)
