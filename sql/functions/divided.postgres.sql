-- divided on PostgreSQL.
select (
    select array_agg(x / amount order by place)
    from unnest(:numbers) with ordinality as numbers (x, place), (select :amount) as given (amount)
)
