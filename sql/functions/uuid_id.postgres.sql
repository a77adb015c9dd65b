-- uuid_id on PostgreSQL.
select cast(
    (regexp_match(trim(:argument), '^[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$', 'i'))[1]
    as uuid
)
