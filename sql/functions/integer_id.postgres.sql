-- integer_id on PostgreSQL.
select (
    select cast(parsed.digits as bigint)
    from (
        select cast((regexp_match(trim(:argument), '^(0|-?[1-9][0-9]*)(\.0*)?$'))[1] as numeric)
    ) as parsed (digits)
    where abs(parsed.digits) <= 9223372036854775807
)
