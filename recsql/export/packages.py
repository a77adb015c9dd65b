"""Lay out an export's tables as a dbt package."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from recsql.errors import RecsqlError
from recsql.export import comments, postgres
from recsql.export.formatting import JINJA, WIDTH
from recsql.export.options import Options
from recsql.export.recorder import Table
from recsql.export.tables import export
from recsql.plans.dialects import Dialect, split_name
from recsql.state.installation import VERSION

_SIGNATURE = "Written by `recsql export --dbt`, which replaces this file."
_CALL = re.compile(r"""(ref|source)\(\s*(['"])[^'"]+\2\s*(,\s*(['"])[^'"]+\4\s*)?\)""")
_COLUMNS = {
    "user_id": "The user whom the list is for.",
    "rank": "The place in the list, from 1.",
    "item_id": "The recommended item or, beside other_item_id, the one that the list is for.",
    "score": "raw_score, held inside the rating scale by a model that predicts ratings.",
    "raw_score": "The value of the model's formula. Null for a popular item.",
    "support": "The number of neighbours behind the score.",
    "source": "model, or popular for an item that fills up a short list.",
    "other_item_id": "The related item.",
    "similarity": "How alike the two items are.",
    "because_item_id": "The user's own item that did most for this one.",
    "because": "The reason, as a short phrase.",
    "title": "The item's title, if there is a table of items.",
    "model": "The model that made the list.",
    "generated_at": "When the list was made.",
}
_DROP_STEPS = """\
{# The steps are tables, so that each is computed once and has statistics. Once the result is built they are dropped. #}
{% macro drop_steps() %}
    {% if execute and not var('recsql_keep_steps', false) %}
        {% for node in graph.nodes.values() if node.resource_type == 'model' and node.name.startswith('PACKAGE__') %}
            {% set relation = adapter.get_relation(node.database, node.schema, node.alias) %}
            {% if relation and node.package_name == 'PACKAGE' %}{% do adapter.drop_relation(relation) %}{% endif %}
        {% endfor %}
    {% endif %}
{% endmacro %}
"""  # noqa: E501
_NEVER_NULL = ("user_id", "rank", "item_id", "other_item_id", "source", "model", "generated_at")


def _escaped(text: str) -> str:
    """Text that Jinja renders as itself."""
    return re.sub(r"\{(?=[{%#]|$)", "{{ '{' }}", text)


def _jinja(sql: str) -> str:
    pieces = sql.split(JINJA)
    return "".join(f"{{{{ {p} }}}}" if i % 2 else _escaped(p) for i, p in enumerate(pieces))


def _package(options: Options) -> str:
    """One project can hold a package of each kind."""
    return "recsql_similar" if options.similar else "recsql"


def _model_name(options: Options, table: str) -> str:
    return f"recsql_{table}" if table == options.result else f"{_package(options)}__{table}"


def _indexes(table: Table) -> str:
    listed = [{"columns": list(columns)} for columns in table.indexes]
    return f"{{{{ config(indexes={listed}) }}}}\n" if listed else ""


def _model(versions: Mapping[str, Table]) -> str:
    """One table's file, with a branch per adapter where they differ."""
    selects = {
        adapter: _indexes(table) + _jinja(table.select) for adapter, table in versions.items()
    }
    first, *others = selects
    head = comments.written(versions[first].about)
    if len(set(selects.values())) == 1:
        return f"{head}{selects[first]}\n"
    branches = "".join(
        f"{{% {'elif' if number else 'if'} target.type == '{adapter}' %}}\n{selects[adapter]}\n"
        for number, adapter in enumerate([first, *others])
    )
    advice = f"This package is for {' and '.join(selects)}. Export it again with --dialect."
    refusal = f"{{{{ exceptions.raise_compiler_error('{advice}') }}}}"
    return f"{head}{branches}{{% else %}}\n{refusal}\n{{% endif %}}\n"


def _result_config(options: Options, adapters: Sequence[str]) -> str:
    """dbt's usual rebuild drops a table, and its grants with it. On PostgreSQL the result is
    instead emptied and filled in one transaction."""
    package = _package(options)
    drop_steps = _text(f"{{{{ {package}.drop_steps() }}}}")
    configs = dict.fromkeys(adapters, f"{{{{ config(post_hook={drop_steps}) }}}}")
    if "snowflake" in configs:
        configs["snowflake"] = f"{{{{ config(copy_grants=true, post_hook={drop_steps}) }}}}"
    if "postgres" in configs:
        configs["postgres"] = (
            "{{ config(\n"
            '    materialized="incremental", incremental_strategy="append", '
            'on_schema_change="sync_all_columns", unlogged=false,\n'
            f'    pre_hook="{{{{ {package}.delete_old_lists() }}}}",\n'
            f'    post_hook=["{{{{ {package}.add_index() }}}}", {drop_steps}]\n'
            ") }}"
        )
    if len(configs) == 1:
        return f"{configs[adapters[0]]}\n"
    return "".join(
        f"{{% if target.type == '{adapter}' %}}\n{config}\n{{% endif %}}\n"
        for adapter, config in configs.items()
    )


def _macros(options: Options, adapters: Sequence[str]) -> str:
    text = _DROP_STEPS.replace("PACKAGE", _package(options))
    if "postgres" not in adapters:
        return text
    allow_deletes = postgres.allow_deletes("{{ this }}")
    add_index = postgres.add_index("{{ this }}", options.result_columns()[0])
    return (
        f"{text}\n{{% macro delete_old_lists() %}}\n{{% if is_incremental() %}}\n"
        f"{allow_deletes};\ndelete from {{{{ this }}}}\n{{% endif %}}\n{{% endmacro %}}\n\n"
        f"{{% macro add_index() %}}\n{add_index}\n{{% endmacro %}}\n"
    )


def _variable(table: str, dialect: Dialect) -> str:
    call = table.strip("{} ")
    if _CALL.fullmatch(call):
        return f"{{{{ {call} }}}}"
    return _escaped(dialect.quote(*split_name(table)))


def _text(value: str) -> str:
    """A YAML string."""
    return json.dumps(value, ensure_ascii=False)


def _project(options: Options, dialects: Sequence[Dialect], notes: Sequence[str]) -> str:
    inputs = options.inputs
    lines = [f"# {line}" for note in notes for line in textwrap.wrap(note, WIDTH)]
    lines += [f"name: {_package(options)}", f"version: {_text(VERSION)}", "config-version: 2", ""]
    lines += ["# Set these in your own project to a ref(), a source() or a table's name.", "vars:"]
    lines += [f"  recsql_{r}: {_text(_variable(t, dialects[0]))}" for r, t in inputs.items()]
    lines += ["", "models:", f"  {_package(options)}:", "    +materialized: table"]
    if options.schema:
        lines.append(f"    +schema: {_text(_escaped(options.schema))}")
    if any(dialect.name == "postgres" for dialect in dialects):
        on_postgres = "{{% if target.type == 'postgres' %}}{}{{% endif %}}".format
        lines.append("    +pre-hook: |-")
        settings = on_postgres("\n" + ";\n".join(postgres.SETTINGS) + "\n")
        lines.append(textwrap.indent(settings, " " * 6))
        lines.append("    +unlogged: true")
        lines.append(f"    +post-hook: {_text(on_postgres('analyze {{ this }}'))}")
    return "\n".join(lines) + "\n"


def _properties(options: Options, steps: Sequence[Table]) -> str:
    lines = ["version: 2", "", "models:"]
    for table in steps:
        lines += [f"  - name: {_model_name(options, table.name)}"]
        description = _text(_escaped(comments.first_sentence(table.about)))
        lines += textwrap.wrap(
            f"description: {description}",
            WIDTH,
            initial_indent=" " * 4,
            subsequent_indent=" " * 6,
            break_on_hyphens=False,
        )
    lines.append("    columns:")
    for column in options.result_columns():
        lines += [f"      - name: {column}", f"        description: {_text(_COLUMNS[column])}"]
        lines += ["        data_tests: [not_null]"] if column in _NEVER_NULL else []
    return "\n".join(lines) + "\n"


def _unique(options: Options, column: str) -> str:
    key, result = options.result_columns()[0], _model_name(options, options.result)
    return (
        f"select model, {key}, {column}\nfrom {{{{ ref('{result}') }}}}\n"
        f"group by model, {key}, {column}\nhaving count(*) > 1\n"
    )


def files(options: Options, dialects: Sequence[Dialect]) -> dict[str, str]:
    """The text of each file, by its path."""
    variables = {role: f"{JINJA}var('recsql_{role}'){JINJA}" for role in options.inputs}
    for name, value in options.lists.items():
        if isinstance(value, str) and JINJA in value:
            raise RecsqlError(f"{name} holds a NUL character, which a database cannot store.")

    def spell(table: str) -> str:
        return f"{JINJA}ref('{_model_name(options, table)}'){JINJA}"

    adapters = [dialect.name for dialect in dialects]
    exports = [export(options, dialect, variables, spell) for dialect in dialects]
    columns = options.result_columns()
    written = {
        "dbt_project.yml": _project(options, dialects, exports[0].notes),
        "models/recsql.yml": _properties(options, exports[0].tables),
        "macros/hooks.sql": _macros(options, adapters),
        **{f"tests/{_package(options)}__unique_{c}.sql": _unique(options, c) for c in columns[1:3]},
    }
    for versions in zip(*(each.tables for each in exports), strict=True):
        model = _model(dict(zip(adapters, versions, strict=True)))
        config = _result_config(options, adapters) if versions[0].name == options.result else ""
        written[f"models/{_model_name(options, versions[0].name)}.sql"] = config + model
    return {
        path: f"{'#' if path.endswith('.yml') else '--'} {_SIGNATURE}\n{text}"
        for path, text in written.items()
    }


def _is_ours(path: Path) -> bool:
    return path.is_file() and _SIGNATURE.encode() in path.read_bytes().partition(b"\n")[0]


def write(folder: Path, texts: Mapping[str, str]) -> None:
    """Replace the files of an earlier export, and no others."""
    for path in (folder / name for name in texts):
        if path.exists() and not _is_ours(path):
            raise RecsqlError(
                f"{path} was not written by recsql. Give the package a folder of its own, "
                "such as packages/recsql."
            )
    for path in filter(_is_ours, [*folder.glob("models/*.sql"), *folder.glob("tests/*.sql")]):
        path.unlink()
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
