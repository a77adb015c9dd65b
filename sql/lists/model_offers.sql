-- The model's scores as offers for a list, which orders them by tier and then by merit.
select user_id, item_id, raw_score, support, 'model' as source, 1 as tier, raw_score as merit
from top_scores
