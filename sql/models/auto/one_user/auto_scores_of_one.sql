-- ../auto_scores.sql for one user's list. It takes each base score from the terms, which saves
-- looking up thousands of items.
-- Inputs: terms (link_terms.sql and newest_terms.sql).
select
    user_id, item_id, max(base_score) + sum(weight * value) as raw_score, count(*) as support,
    sum(weight * value) as correction
from terms
group by user_id, item_id
