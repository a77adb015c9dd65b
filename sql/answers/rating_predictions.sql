-- One row per pair asked for: the model's score, else the best mean there is.
-- Input: own_means (user_means.sql over own_ratings).
select
    asked.*, coalesce(scores.support, 0) as support,
    coalesce(scores.raw_score, own_means.mean_rating, item_means.mean_rating, overall.mean_rating)
        as raw_score,
    case
        when scores.raw_score is not null then 'model'
        when own_means.mean_rating is not null then 'user_mean'
        when item_means.mean_rating is not null then 'item_mean' else 'global_mean'
    end as source
from asked
cross join overall
left join scores on asked.user_id = scores.user_id and asked.item_id = scores.item_id
left join own_means on asked.user_id = own_means.user_id
left join item_means on asked.item_id = item_means.item_id
