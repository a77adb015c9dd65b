"""Wrap an export's tables in the statements that each engine needs."""

from dataclasses import dataclass

from recsql import ids
from recsql.checks import listed
from recsql.errors import RecsqlError
from recsql.export import comments, postgres
from recsql.export.options import PAIR_OPTIONS, Options
from recsql.export.recorder import Table
from recsql.export.tables import export
from recsql.plans.dialects import Dialect, Raw, split_name
from recsql.plans.layout import comment
from recsql.state.installation import VERSION

PREFIX = "recsql_tmp_"


@dataclass(frozen=True)
class Wrapper:
    """Statements with {fields}. `publish` names every column, so that it fails on a table that
    holds anything but lists. With `in_schema`, work tables are stored in the output's schema.
    One that `overwrites` cannot delete some rows, so it writes the others again."""

    create: str
    publish: str
    create_result: str = "create table if not exists {into} as select * from {table} limit 0;"
    drop: str = "drop table {table};"
    begin: str = ""
    create_schema: str = "create schema if not exists {schema};"
    end: str = ""
    in_schema: bool = True
    overwrites: bool = False


_REPLACE = (
    "delete from {into} where {chosen}exists (select {columns} from {into});\n"
    "insert into {into} ({columns})\nselect * from {table}"
)
_OVERWRITE = "insert overwrite table {into} ({columns})\nselect * from {table};"
# Few roles may create a schema there, and on Snowflake a new one becomes the current one.
_NO_SCHEMA = "-- The result's schema must exist."

WRAPPERS = {
    "duckdb": Wrapper(
        "create or replace temporary table {table} as\n{select};",
        _REPLACE + " order by {key}, rank;",
        drop="drop table temp.{table};",
        begin="begin;",
        end="commit;",
        in_schema=False,
    ),
    "postgres": Wrapper(
        "create temporary table {table} on commit drop as\n{select};\nanalyze {table};",
        "lock table {into} in exclusive mode;\n{allow_deletes};\n"
        + _REPLACE
        + " order by {key}, rank;\n{add_index};\nanalyze {into};",
        drop="",
        begin="".join(f"{statement};\n" for statement in ("begin", *postgres.SETTINGS)),
        create_schema="{if_missing};",
        end="commit;",
        in_schema=False,
    ),
    "spark": Wrapper(
        "drop table if exists {table};\ncreate table {table} as\n{select};",
        "select assert_true(count(*) = count(generated_at), 'Not a table of recommendations')\n"
        "from {into};\n" + _OVERWRITE,
        # With a location, the folder from an earlier session's in-memory catalog is accepted.
        create_result="create table if not exists {into} like {table} location {folder};",
        overwrites=True,
    ),
    "databricks": Wrapper(
        "create or replace table {table} as\n{select};", _OVERWRITE, overwrites=True
    ),
    "snowflake": Wrapper(
        "create or replace temporary table {table} as\n{select};",
        "insert overwrite into {into} ({columns})\nselect * from {table};",
        create_schema=_NO_SCHEMA,
        overwrites=True,
    ),
    "bigquery": Wrapper(
        "create or replace temp table {table} as\n{select};",
        "begin transaction;\n" + _REPLACE + ";\ncommit transaction;",
        create_schema=_NO_SCHEMA,
        in_schema=False,
    ),
}


def script(options: Options, dialect: Dialect, into: str) -> str:
    wrapper = WRAPPERS[dialect.name]
    *schema, name = split_name(into)
    schema = schema or (split_name(options.schema) if options.schema else [])
    if dialect.name == "bigquery" and not schema:
        raise RecsqlError("BigQuery needs a dataset for the result. Name it with --schema.")
    inputs = {role: split_name(table) for role, table in options.inputs.items()}
    for role in inputs.keys() - PAIR_OPTIONS:  # Those may be the last run's lists.
        _refuse_overlap(inputs[role], [*schema, name])

    def spell(step: str) -> str:
        home = [dialect.quote(*schema)] if schema and wrapper.in_schema else []
        return ".".join([*home, PREFIX + step])

    def create(step: Table) -> str:
        statement = wrapper.create.format(table=spell(step.name), select=step.select)
        for columns in step.indexes:
            statement += f"\ncreate index on {spell(step.name)} ({', '.join(columns)});"
        return comments.written(step.about) + statement

    made = export(options, dialect, {r: dialect.quote(*p) for r, p in inputs.items()}, spell)
    steps, models = made.tables, " ".join(model.spelled for model in options.models)
    result, fresh = dialect.quote(*schema, name), spell(steps[-1].name)
    key, columns = options.result_columns()[0], ", ".join(options.result_columns())
    home = dialect.quote(*schema)
    sections = [
        comment(
            f"Each {key.removesuffix('_id')}'s top {options.n} by {models}.\n"
            f"Written by recsql {VERSION} for {dialect.name}. Run it again to refresh the lists.\n"
            f"It only reads its source, and works in tables named {PREFIX}*, which it removes."
        )
        + comments.written("\n".join(made.notes))
        + wrapper.begin,
        home and wrapper.create_schema.format(schema=home, if_missing=postgres.add_schema(home)),
        *map(create, steps),
        wrapper.create_result.format(
            into=result, table=fresh, folder=dialect.literal(name.lower())
        ),
    ]
    chosen = _chosen_users(options, dialect)
    if chosen and wrapper.overwrites:
        kept = f"select {columns} from {result}\nwhere not ({chosen})"
        about = "The new lists, and the other users' as they were."
        steps.append(Table("merged", about, f"select * from {fresh}\nunion all\n{kept}"))
        sections.append(create(steps[-1]))
    sections += [
        comment("Replace the last run's rows. Any other kind of table fails here, unchanged.")
        + wrapper.publish.format(
            into=result,
            table=spell(steps[-1].name),
            key=key,
            columns=columns,
            chosen=chosen and f"{chosen}\nand ",
            allow_deletes=postgres.allow_deletes(result),
            add_index=postgres.add_index(result, key),
        ),
        "\n".join(wrapper.drop.format(table=spell(step.name)) for step in steps),
        wrapper.end,
    ]
    return "\n\n".join(filter(None, map(str.strip, sections))) + "\n"


def _chosen_users(options: Options, dialect: Dialect) -> str:
    """A condition for the rows that a run replaces. It is empty if that is all of them."""
    if options.users is None:
        return ""
    users = ", ".join(dialect.literal(ids.as_text(user)) for user in listed(options.users))
    return f"{dialect.cast(Raw('user_id'), 'varchar')} in ({users})" if users else "false"


def _refuse_overlap(source: list[str], into: list[str]) -> None:
    shared = zip(reversed(source), reversed(into), strict=False)
    if all(a.lower() == b.lower() for a, b in shared):
        raise RecsqlError(
            f"The lists could overwrite {'.'.join(source)}. Choose another name with --into, "
            "or name the schemas of both."
        )
    if source[-1].lower().startswith(PREFIX):
        raise RecsqlError(f"The script keeps names that start with {PREFIX} for its own tables.")
