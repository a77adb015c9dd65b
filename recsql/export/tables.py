"""Turn models into a sequence of tables, each one SELECT over those before it."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from recsql import ids
from recsql.checks import listed
from recsql.errors import RecsqlError
from recsql.export import guards
from recsql.export.options import Options
from recsql.jobs.job import Job
from recsql.lists import pipeline
from recsql.lists.options import check_n
from recsql.lists.similar import similar_lists
from recsql.models import scoring
from recsql.models.declaration import as_text
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect, Raw
from recsql.plans.layout import about, comment, unused
from recsql.plans.plan import Plan, Source, Step, step
from recsql.state import relations
from recsql.state.catalog import Catalog

_INDENT = "    "
_ABOUT = {
    "events": "The usable rows of the source table, under recsql's column names.",
    "items": "One row per described item, with its title.",
    "where/matching": "The items that pass the where filter.",
    "lists": "One row per user and place in their list.",
    "page": "One row per place in a list, as it is shown.",
}
_NOW = {
    "duckdb": "(current_timestamp at time zone 'UTC')",
    "postgres": "(current_timestamp at time zone 'UTC')",
    "snowflake": "sysdate()",
}


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    select: str


class _Recorder(Job):
    """A job that writes down the tables it would compute. `spell` gives a table's SQL name."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self.spell = spell
        self.prefix = ""
        self.recorded: dict[str, Table] = {}

    def materialize(self, plan: Plan, name: str) -> Plan:
        node = plan.node(plan.resolve(name))
        return plan if isinstance(node, Source) else self.record(plan, name)

    def record(self, plan: Plan, name: str) -> Plan:
        target = plan.resolve(name)
        node = plan.node(target)
        if isinstance(node, Step):
            said = about(node)
            select = plan.render(target).replace(textwrap.indent(comment(said), _INDENT), "")
        else:
            said, select = "", plan.reference(target)[1:-1]
        if select not in self.recorded:
            short = re.split("[./]", target)[-1].removeprefix(self.prefix)
            taken = {table.name for table in self.recorded.values()}
            label = unused((self.prefix + short)[:48], taken)
            self.recorded[select] = Table(label, _ABOUT.get(name, said), select)
        return plan.instead({target: Source(self.spell(self.recorded[select].name))})

    def set_aside(self, plan: Plan, target: str) -> Plan:
        """Give each subquery of several lines a table, so that no user's text gets indented."""
        for name in plan.closure(target):
            if isinstance(node := plan.node(name), Source) and "\n" in node.sql:
                plan = self.record(plan, name)
        return plan


def tables(
    options: Options, dialect: Dialect, inputs: Mapping[str, str], spell: Callable[[str], str]
) -> list[Table]:
    """`inputs` spells the user's "ratings" and "items". The last table is the result."""
    catalog, recorder = options.catalog(dialect), _Recorder(spell)
    data = _data(recorder, options, catalog, dialect, inputs)
    models, seen, selects = options.models(), Counter[str](), []
    for algorithm, settings in models:
        seen[algorithm] += 1
        recorder.prefix = algorithm + (f"_{seen[algorithm]}_" if seen[algorithm] > 1 else "_")
        alone = sum(name == algorithm for name, _ in models) == 1
        name = algorithm if alone else spelled(algorithm, settings)
        scorer = relations.scorer(catalog, data, name, algorithm, settings)
        _check(scorer, options)
        plan = recorder.set_aside(_lists(scorer, options), "page")
        needed = plan.closure("page")
        stages = [stage for stage in scorer.stages if plan.resolve(stage) in needed]
        plan = recorder.build(plan, [*stages, *["lists"] * (not options.similar), "page"])
        selects.append(_output(scorer, plan, options.result_columns()))
    key = options.result_columns()[0].removesuffix("_id")
    about = f"One row per model, {key} and place in the list."
    return [
        *recorder.recorded.values(),
        Table(options.result, about, "\nunion all\n".join(selects)),
    ]


def spelled(algorithm: str, settings: Mapping[str, Any]) -> str:
    """A model as `--model` takes it."""
    values = {name: "none" if value is None else as_text(value) for name, value in settings.items()}
    return f"{algorithm}:{','.join(map('='.join, values.items()))}".rstrip(":")


def _data(
    recorder: _Recorder,
    options: Options,
    catalog: Catalog,
    dialect: Dialect,
    inputs: Mapping[str, str],
) -> Plan:
    """Ids carry their order from here on, so the later steps can treat them as integers."""
    plan = relations.data_plan(catalog, dialect, lambda parts: inputs[parts[0]])
    plan = recorder.record(replace(plan, readable=True), "events")
    plan = guards.checked(plan, options, recorder.record)
    if not options.items:
        none = "select item_id, cast(null as varchar) as title from events limit 0"
        plan = plan.bind(items=step(none))
    return recorder.record(recorder.record(plan, "ratings"), "items")


def _check(scorer: Scorer, options: Options) -> None:
    name, columns = scorer.algorithm.name, options.columns()
    if scorer.needs_fit:
        what = "stem" if scorer.settings.get("stem") else name
        what = "A model in this blend" if "models" in scorer.settings else what
        raise RecsqlError(
            f"{what} needs Python, so it cannot be exported. Run it with `recsql use`, "
            "`recsql fit` and `recsql rank --all --into`."
        )
    if scorer.rates and (options.implicit or "rating" not in columns):
        raise RecsqlError(f"{name} predicts ratings. Name their column, or use a ranking model.")
    if scorer.settings.get("half_life") and "time" not in columns:
        raise RecsqlError("half_life needs times. Name their column with --time.")
    if scorer.recipe.without_ratings and not options.items:
        raise RecsqlError(f"{name} reads the items' text. Name their table with --items.")


def _lists(scorer: Scorer, options: Options) -> Plan:
    """The ids that a filter lists are compared as text, since their type is not known."""
    textual = replace(scorer, ids=dict.fromkeys(scorer.ids, "exact"))
    n = check_n(options.n)
    if options.similar:
        plan = similar_lists(textual, n, options.lists).bind(asked="catalogue")
    else:
        plan = pipeline.user_lists(textual, n, options.lists, textual.plan.bind(scoring.EVERYONE))
    for name in ("offered", "excluded"):
        if name in plan.nodes:
            plan = plan.bind({f"{name}_ids": plan.node(name)})
            plan = plan.bind({name: _among("item_id", "catalogue", f"{name}_ids")})
    if options.users is not None:
        rows = [(ids.as_text(user),) for user in listed(options.users)]
        plan = plan.bind(
            user_ids=Source(plan.dialect.values({"user_id": "varchar"}, rows)),
            request=_among("user_id", "ratings", "user_ids"),
            own_events=step("own_events"),
        )
    return plan


def _among(column: str, everything: str, chosen: str) -> Step:
    return step(
        f"select distinct {column} from {everything} "
        f"where cast({column} as varchar) in (select {column} from {chosen})"
    )


def _output(scorer: Scorer, plan: Plan, names: Sequence[str]) -> str:
    dialect, types = plan.dialect, scoring.column_types(scorer)
    values = {
        c: f"lists.{c}" if c.endswith("_id") else dialect.cast(Raw(f"lists.{c}"), types[c])
        for c in names
        if c in types
    }
    values |= {
        "title": "items.title",
        "model": dialect.cast(scorer.name, "varchar"),
        "generated_at": _NOW.get(dialect.name, "current_timestamp()"),
    }
    columns = ",\n".join(f"    {values[column]} as {column}" for column in names)
    return (
        f"select\n{columns}\nfrom {plan.reference('page')} as lists\n"
        f"left join {plan.reference('items')} as items on lists.{names[2]} = items.item_id"
    )
