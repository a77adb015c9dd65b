-- A function must run with its owner's rights to read the ratings and the fit, but then it can
-- no longer test what its caller may see. So that is tested first, with the caller's rights, and
-- written into a "pass": a JSON object that the function gets as its last argument.
--
-- Only the view recsql_passes can sign a pass. A view reads tables with its owner's rights, which
-- gives it the secret, and it calls functions with its reader's rights, which makes the pass true.

-- The columns `granted` and `trusted` hold no data. `recsql grant` gives a role the right to
-- select them, which neither default privileges nor a grant on a whole table can imitate.
create table if not exists {schema}.recsql_access (
    secret uuid primary key default gen_random_uuid(), granted boolean, trusted boolean
);
insert into {schema}.recsql_access select where not exists (select from {schema}.recsql_access);

-- Whether the role owns this installation, or was granted that column of recsql_access.
create or replace function {schema}.recsql_has(level name) returns boolean {options} as $$
begin
    return (
        select pg_has_role(relowner, 'usage')
            or exists (select from aclexplode(attacl) where pg_has_role(grantee, 'usage'))
        from pg_class left join pg_attribute on attrelid = pg_class.oid and attname = level
        where pg_class.oid = {access}::regclass
    );
end $$;

-- A role that can read every rating learns nothing new from a list. For it, a grant on the
-- catalog that the owner made by hand is enough.
create or replace function {schema}.recsql_may_ask() returns boolean {options} as $$
begin
    if {schema}.recsql_has('granted') then
        return true;
    end if;
    return exists (
        select from pg_class, aclexplode(relacl)
        where pg_class.oid = {catalog}::regclass and (grantee = 0 or pg_has_role(grantee, 'usage'))
    ) and {schema}.recsql_reads_all_ratings();
end $$;

create or replace function {schema}.recsql_sees_all_users() returns boolean {options} as $$
begin
    if {schema}.recsql_has('trusted') or {schema}.recsql_hides_rows({ratings}) is false then
        return true;
    end if;
    return {schema}.recsql_reads_all_ratings();
end $$;

-- The facts of a pass, for the request that recsql_pass has put in a setting. A fact that is
-- left out counts against the caller, so a forged request gains nothing.
create or replace function {schema}.recsql_facts() returns jsonb {options} as $$
declare
    request jsonb := nullif(current_setting('recsql.request', true), '');
    facts jsonb := jsonb_build_object('user', request ->> 'user');
begin
    if {schema}.recsql_has('owner') then
        return jsonb_build_object('all_ratings', true, 'all_users', true, 'all_items', true);
    elsif not {schema}.recsql_may_ask() then
        raise insufficient_privilege using
            message = format('permission denied: role %s may not ask recsql', current_user),
            hint = 'The owner can allow it with `recsql grant`.';
    end if;
    if request ->> 'shows' = 'ratings' then
        facts := facts || jsonb_build_object('all_ratings', {schema}.recsql_reads_all_ratings());
    end if;
    if {schema}.recsql_sees_all_users() then
        facts := facts || jsonb_build_object('all_users', true);
    else
        facts := facts
            || jsonb_build_object('n_rows', {schema}.recsql_count_visible(request ->> 'user'));
    end if;
    if request ->> 'shows' = 'nothing' then
        return facts;
    elsif {schema}.recsql_sees_all_items() then
        return facts || jsonb_build_object('all_items', true);
    -- A policy often hides no item, and counting them is much quicker than listing them.
    elsif {schema}.recsql_count_items() = {schema}.recsql_count_all_items() then
        return facts || jsonb_build_object('all_items', true);
    end if;
    return facts || jsonb_build_object('items', {schema}.recsql_visible_items());
end $$;

-- A signature is good for one statement of one session.
create or replace function {schema}.recsql_signature(secret uuid, facts jsonb) returns text
{options} as $$
begin
    return encode(sha256(convert_to(
        concat_ws(' ', secret, pg_backend_pid(), extract(epoch from statement_timestamp()),
            facts, secret),
        getdatabaseencoding()
    )), 'hex');
end $$;

-- Every call reads this view, so replacing it would wait for all callers and could deadlock.
do $$
begin
    create view {schema}.recsql_passes with (security_barrier) as
    select pg_catalog.jsonb_build_object(
        'facts', facts, 'signature', {schema}.recsql_signature(secret, facts)
    ) as pass
    from {schema}.recsql_access, {schema}.recsql_facts() as facts;
exception when duplicate_table then
    null;
end $$;

-- The caller's pass to ask about a user. `shows` says what the answer will reveal: 'ratings',
-- 'items' or 'nothing'. A view takes no arguments, so these go through a setting.
create or replace function {schema}.recsql_pass(user_id text, shows text) returns jsonb
{options} as $$
begin
    perform set_config(
        'recsql.request', jsonb_build_object('user', user_id, 'shows', shows)::text, true
    );
    return (select pass from {schema}.recsql_passes);
end $$;
