-- One row per pair asked for: the model's score, else what a list would show for the item.
select
    asked.*, coalesce(scores.support, 0) as support, scores.raw_score,
    case when scores.raw_score is not null then 'model' else 'popular' end as source
from asked
left join scores on asked.user_id = scores.user_id and asked.item_id = scores.item_id
