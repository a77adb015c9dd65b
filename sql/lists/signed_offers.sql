-- A ranking model's offers. An item that scores below 0 comes after the popular ones.
select
    user_id, item_id, raw_score, support, 'model' as source,
    case when grade(raw_score) < 0 then 3 else 1 end as tier, raw_score as merit
from top_scores
