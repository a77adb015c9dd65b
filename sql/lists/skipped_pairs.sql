-- The pairs that cannot keep their place among the fallback items: the user is barred from the
-- item, or their own items lower its score.
-- Input: barred_pairs (user_id, item_id).
select user_id, item_id from barred_pairs
union all
select user_id, item_id from eligible_scores
where is_lowered
