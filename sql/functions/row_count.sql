-- How many interactions a row of ratings stands for: its quantity if it has one, and otherwise 0
-- for a rating and 1 for a row without one.
select coalesce(:quantity, case when :rating is null then 1 else 0 end)
