-- What the sources show to the current role. Each function runs with its caller's rights, so
-- PostgreSQL itself applies the owner's privileges and row-level security policies.
-- Names in braces are filled in by postgres_roles.py.

-- A table's oid, found without any right on its schema.
create or replace function {schema}.recsql_oid(schema_name name, table_name name) returns oid
{options} as $$
begin
    return (
        select pg_class.oid
        from pg_class join pg_namespace on pg_namespace.oid = relnamespace
        where nspname = schema_name and relname = table_name
    );
end $$;

-- Whether a table, or any table under a view, has row-level security. Null if it is missing.
create or replace function {schema}.recsql_hides_rows(schema_name name, table_name name)
returns boolean {options} set enable_seqscan = off as $$
begin
    return (
        with recursive under (oid) as (
            select {schema}.recsql_oid(schema_name, table_name)
            union
            select refobjid
            from under
            join pg_rewrite on ev_class = under.oid
            join pg_depend on classid = 'pg_rewrite'::regclass and objid = pg_rewrite.oid
            where refclassid = 'pg_class'::regclass
        )
        select bool_or(relrowsecurity) from under join pg_class using (oid)
    );
end $$;

-- Whether the role may read every rating. With row_security off, a policy that would filter
-- the rows raises an error instead.
create or replace function {schema}.recsql_reads_all_ratings() returns boolean
{options} set row_security = off as $$
begin
    perform from ({all_ratings}) as ratings limit 0;
    return true;
exception when insufficient_privilege then
    return false;
end $$;

-- Whether row-level security hides no item from the role.
create or replace function {schema}.recsql_sees_all_items() returns boolean
{options} set row_security = off as $$
begin
    if {schema}.recsql_hides_rows({items}) is false then
        return true;
    end if;
    begin
        perform from ({item_ids}) as items limit 0;
        return true;
    exception when insufficient_privilege then
        return false;
    end;
end $$;

-- How many of a user's rows the role sees.
create or replace function {schema}.recsql_count_visible(text) returns bigint {options} as $$
begin
    return (select count(*) from ({ratings_of_user}) as ratings);
exception when insufficient_privilege then
    return 0;
end $$;

-- How many items the role sees.
create or replace function {schema}.recsql_count_items() returns bigint {options} as $$
begin
    return (select count(*) from ({item_ids}) as items);
exception when insufficient_privilege then
    return null;
end $$;

-- The same for the owner, so this one function runs with its owner's rights. PostgreSQL already
-- shows every role an estimate of this number.
create or replace function {schema}.recsql_count_all_items() returns bigint
security definer {options} as $$
begin
    return {schema}.recsql_count_items();
end $$;

-- The ids of the items that the role sees.
create or replace function {schema}.recsql_visible_items() returns text[] {options} as $$
begin
    return array(select item_id::text from ({item_ids}) as items where item_id is not null);
exception when insufficient_privilege then
    return array[]::text[];
end $$;

-- The stored id that an argument stands for, since "7.0" and " 7" both name item 7.
create or replace function {schema}.recsql_item_id(text) returns text {options} as $$
begin
    return ({item_id})::text;
end $$;
