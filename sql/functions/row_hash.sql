-- A 40-bit hash of some columns, small enough to sum.
select cast(hash(hash(:columns)) & 1099511627775 as bigint)
