-- The items that cannot hold their place on a shortlist: the user has them, or their
-- own terms lower them. Any other scores at least what its place promises.
-- Input: totals (user_id, item_id, raw_score).
select user_id, item_id from known
union all
select user_id, item_id from totals
where raw_score < 0
