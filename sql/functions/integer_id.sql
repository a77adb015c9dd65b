-- A stored function's argument as an integer id. It is null for anything that is not written as a
-- plain integer, such as 007 or 7.6, so that such an id matches nobody.
select try_cast(
    regexp_extract(trim(cast(:argument as varchar)), '^(0|-?[1-9][0-9]*)(\.0*)?$', 1) as bigint
)
