-- The n best candidates of a single user. A limit is quicker than numbering them all.
-- Input: unfiltered (item_id, tier, sort_score, …).
select * from unfiltered
order by tier asc, grade(sort_score) desc, bytewise(item_id)
limit :n
