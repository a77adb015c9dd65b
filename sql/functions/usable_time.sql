-- A time as it is, or null if it cannot be when something happened: more than 30 days after
-- today, or before the year 1. A placeholder such as 2099-12-31 or infinity would otherwise stay
-- the newest row for good. The margin leaves room for time zones and for clocks that run fast.
-- Without its brackets, DuckDB takes current_date for a column in an upsert.
select case when :moment between date '0001-01-02' and current_date() + 30 then :moment end
