-- as_vector on PostgreSQL, where the argument is always text.
select array_replace(
    cast(
        case
            when :numbers !~ '^\s*[\[{]' then '{null}' else translate(:numbers, '[]', '{}')
        end as double precision[]
    ),
    null,
    'NaN'
)
