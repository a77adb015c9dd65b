-- dot on PostgreSQL.
select (select sum(x * y) from unnest(:one, :other) as both_arrays (x, y))
