-- The order to shortlist from in a stored function: the model's own where the call passed
-- no filter, so that nothing is sorted. Inputs: whole and sorted (item_order.sql).
select item_id, n_users, merit, place from whole
where :unfiltered
union all
select item_id, n_users, merit, place from sorted
where not :unfiltered
