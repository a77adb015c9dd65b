-- A stored function's argument as text, for ids that are compared exactly. A number loses a
-- fraction of zero, so 42.0 is '42'.
select
    case
        when typeof(:argument) = 'VARCHAR' then cast(:argument as varchar)
        else regexp_replace(cast(:argument as varchar), '\.0*$', '')
    end
