-- The interactions that a row of ratings stands for. A bare row is one.
select coalesce(:quantity, case when :rating is null then 1 else 0 end)
