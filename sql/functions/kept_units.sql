-- The units of a logged line that its buyer kept. A return itself has none, and
-- the line of a rating has no count.
select case when :quantity < 0 then 0 else :quantity - coalesce(:returned, 0) end
