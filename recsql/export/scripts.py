"""Wrap an export's tables in the statements that each engine needs."""

from dataclasses import dataclass

from recsql.errors import RecsqlError
from recsql.export.options import Options
from recsql.export.tables import comment, spelled, tables
from recsql.plans.dialects import Dialect, split_name
from recsql.state import list_tables
from recsql.state.installation import VERSION

PREFIX = "recsql_tmp_"


@dataclass(frozen=True)
class Wrapper:
    """Statements with {fields}. `publish` names every column, so that it fails on a table that
    holds anything but lists. With `in_schema`, work tables are stored in the output's schema."""

    create: str
    publish: str
    drop: str = "drop table {table};"
    begin: str = ""
    create_schema: str = "create schema if not exists {schema};"
    end: str = ""
    in_schema: bool = True


_CREATE = "create table if not exists {into} as select * from {table} limit 0;\n"
_REPLACE = (
    "delete from {into} where exists (select {columns} from {into});\n"
    "insert into {into} ({columns})\nselect * from {table}"
)
_OVERWRITE = "insert overwrite table {into} ({columns})\nselect * from {table};"

WRAPPERS = {
    "duckdb": Wrapper(
        "create or replace temporary table {table} as\n{select};",
        _CREATE + _REPLACE + " order by user_id, rank;",
        drop="drop table temp.{table};",
        begin="begin;",
        end="commit;",
        in_schema=False,
    ),
    "postgres": Wrapper(
        "create temporary table {table} on commit drop as\n{select};\nanalyze {table};",
        _CREATE
        + "lock table {into} in exclusive mode;\n"
        + _REPLACE
        + " order by user_id, rank;\n"
        + "create index if not exists {index} on {into} (user_id, rank);\nanalyze {into};",
        drop="",
        begin="begin;\nset local jit = off;\nset local work_mem = '64MB';",
        # `if not exists` would need the right to create schemas even where this one exists.
        create_schema="do {if_missing};",
        end="commit;",
        in_schema=False,
    ),
    "spark": Wrapper(
        "drop table if exists {table};\ncreate table {table} using parquet as\n{select};",
        # With a location, the folder from an earlier session's in-memory catalog is accepted.
        "create table if not exists {into} like {table} using parquet location {folder};\n"
        "select assert_true(count(*) = count(generated_at), 'Not a table of recommendations')\n"
        "from {into};\n" + _OVERWRITE,
    ),
    "databricks": Wrapper("create or replace table {table} as\n{select};", _CREATE + _OVERWRITE),
    "snowflake": Wrapper(
        "create or replace temporary table {table} as\n{select};",
        _CREATE + "insert overwrite into {into} ({columns})\nselect * from {table};",
    ),
    "bigquery": Wrapper(
        "create or replace temp table {table} as\n{select};",
        _CREATE + "begin transaction;\n" + _REPLACE + ";\ncommit transaction;",
        in_schema=False,
    ),
}


def script(options: Options, dialect: Dialect, into: str) -> str:
    wrapper = WRAPPERS[dialect.name]
    *schema, name = split_name(into)
    schema = schema or (split_name(options.schema) if options.schema else [])
    if dialect.name == "bigquery" and not schema:
        raise RecsqlError("BigQuery needs a dataset for the result. Name it with --schema.")
    named = {"ratings": options.table, "items": options.items}
    inputs = {role: split_name(table) for role, table in named.items() if table}
    for parts in inputs.values():
        _refuse_overlap(parts, [*schema, name])

    def spell(step: str) -> str:
        home = [dialect.quote(*schema)] if schema and wrapper.in_schema else []
        return ".".join([*home, PREFIX + step])

    steps = tables(options, dialect, {r: dialect.quote(*p) for r, p in inputs.items()}, spell)
    models = " ".join(spelled(*model) for model in options.models())
    sections = [
        comment(
            f"Each user's top {options.n} by {models}.\n"
            f"Written by recsql {VERSION} for {dialect.name}. Run it again to refresh the lists.\n"
            f"It only reads its source, and works in tables named {PREFIX}*, which it removes."
        )
        + wrapper.begin,
        _create_schema(wrapper, dialect, schema) if schema else "",
        *(
            comment(step.about) + wrapper.create.format(table=spell(step.name), select=step.select)
            for step in steps
        ),
        comment("Replace the last run's rows. Any other kind of table fails here, unchanged.")
        + wrapper.publish.format(
            into=dialect.quote(*schema, name),
            table=spell(steps[-1].name),
            columns=", ".join(list_tables.COLUMNS),
            index=dialect.quote(f"recsql_by_user_{name}"),
            folder=dialect.literal(name.lower()),
        ),
        "\n".join(wrapper.drop.format(table=spell(step.name)) for step in steps),
        wrapper.end,
    ]
    return "\n\n".join(filter(None, map(str.strip, sections))) + "\n"


def _create_schema(wrapper: Wrapper, dialect: Dialect, parts: list[str]) -> str:
    schema = dialect.quote(*parts)
    missing = f"to_regnamespace({dialect.literal(schema)}) is null"
    block = f"begin if {missing} then create schema {schema}; end if; end"
    return wrapper.create_schema.format(schema=schema, if_missing=dialect.literal(block))


def _refuse_overlap(source: list[str], into: list[str]) -> None:
    shared = zip(reversed(source), reversed(into), strict=False)
    if all(a.lower() == b.lower() for a, b in shared):
        raise RecsqlError(
            f"The lists could overwrite {'.'.join(source)}. Choose another name with --into, "
            "or name the schemas of both."
        )
    if source[-1].lower().startswith(PREFIX):
        raise RecsqlError(f"The script keeps names that start with {PREFIX} for its own tables.")
