-- How many units of a logged line its buyer kept. It is 0 for a line that is itself a return, and
-- null for a line that only records a rating's basket or type.
select case when :quantity < 0 then 0 else :quantity - coalesce(:returned, 0) end
