-- The checks that our functions, views and policies make. passes.postgres.sql explains a pass.
-- The first three are called by functions that already run with their owner's rights.

-- The facts of a pass, if it is genuine and allows the call.
create or replace function {schema}.recsql_verified(pass jsonb, shows_ratings boolean)
returns jsonb {options} as $$
begin
    if not exists (
        select from {schema}.recsql_access
        where {schema}.recsql_signature(secret, pass -> 'facts') = pass ->> 'signature'
    ) then
        raise insufficient_privilege using message = 'permission denied: this function is internal';
    end if;
    if shows_ratings and (pass -> 'facts' -> 'all_ratings')::boolean is not true then
        raise insufficient_privilege using message =
            'permission denied: this call shows ratings, so it needs the right to read all of them';
    end if;
    return pass -> 'facts';
end $$;

-- The user if the caller sees all of their rows, and otherwise null, which means a visitor.
create or replace function {schema}.recsql_allowed_user(facts jsonb, user_id text) returns text
{options} as $$
begin
    if facts ? 'all_users' then
        return user_id;
    elsif facts ->> 'user' = user_id and (facts -> 'n_rows')::bigint > 0 then
        if (facts -> 'n_rows')::bigint >= {schema}.recsql_count_visible(user_id) then
            return user_id;
        end if;
    end if;
    return null;
end $$;

-- The ids of the items that the owner sees and the caller does not. Null if there are none.
create or replace function {schema}.recsql_hidden_items(facts jsonb) returns text[] {options} as $$
begin
    if facts ? 'all_items' then
        return null;
    end if;
    return (
        select array_agg(item_id)
        from (
            select unnest({schema}.recsql_visible_items())
            except
            select jsonb_array_elements_text(facts -> 'items')
        ) as hidden (item_id)
    );
end $$;

-- For the policy on a table of lists: whether the caller may ask about the user of their pass.
create or replace function {schema}.recsql_admits(pass jsonb) returns boolean
security definer {options} as $$
declare
    facts jsonb := {schema}.recsql_verified(pass, false);
begin
    return {schema}.recsql_allowed_user(facts, facts ->> 'user') is not null;
end $$;

-- For the view `items`: the ids and titles that a granted role gets without any right on the
-- owner's table. Under row-level security such a role sees no item.
create or replace function {schema}.recsql_titles(pass jsonb) returns table (id text, label text)
security definer {options} as $$
#variable_conflict use_column
begin
    if {schema}.recsql_verified(pass, false) ? 'all_items' then
        return query select item_id::text, title::text from ({titles}) as items;
    end if;
end $$;

-- For a view that reads with its owner's rights, and so would bypass row-level security.
create or replace function {schema}.recsql_require_all_rows() returns boolean {options} as $$
begin
    if {schema}.recsql_has('owner') then
        return true;
    elsif {schema}.recsql_sees_all_items() and (
        {schema}.recsql_hides_rows({ratings}) is false or {schema}.recsql_reads_all_ratings()
    ) then
        return true;
    end if;
    raise insufficient_privilege using message = format(
        'permission denied: this view is made from rows that are hidden from role %s', current_user
    );
end $$;
