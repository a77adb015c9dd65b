"""Turn models into a sequence of tables, each one SELECT over those before it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from recsql import ids
from recsql.checks import listed
from recsql.errors import RecsqlError
from recsql.export import guards, weights
from recsql.export.choices import Chosen
from recsql.export.formatting import formatted
from recsql.export.options import PAIR_OPTIONS, Options
from recsql.export.recorder import Recorder, Table, written_rows
from recsql.lists import pipeline, steps
from recsql.lists.options import check_n
from recsql.lists.similar import similar_lists
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect, Raw
from recsql.plans.plan import Plan, Step, step
from recsql.state import relations
from recsql.state.catalog import Catalog

_NOW = {
    "duckdb": "(current_timestamp at time zone 'UTC')",
    "postgres": "(current_timestamp at time zone 'UTC')",
    "snowflake": "sysdate()",
}


@dataclass(frozen=True)
class Export:
    """The last of the `tables` is the result. The `notes` say where weights come from."""

    tables: list[Table]
    notes: list[str]


def export(
    options: Options, dialect: Dialect, inputs: Mapping[str, str], spell: Callable[[str], str]
) -> Export:
    """`inputs` spells the names of the user's tables, by their keys in `Options.inputs`."""
    catalog, recorder = options.catalog(dialect), Recorder(spell)
    data = _data(recorder, options, catalog, dialect, inputs)
    seen, selects, notes = Counter[str](), [], []
    for model in options.models:
        seen[model.name] += 1
        recorder.prefix = model.name + (f"_{seen[model.name]}_" if seen[model.name] > 1 else "_")
        scorer = _scorer(model, options, catalog, data)
        if note := weights.origin(model, scorer, has_items=bool(options.items)):
            notes.append(note)
            about = f"One row per weight. {note}"
            recorder.about |= {s: about for s in scorer.stages if s in scorer.recipe.learned}
        if model.fitted:
            scorer = weights.as_fitted(scorer, model.fitted)
        plan = _lists(scorer, options, inputs)
        plan = weights.without_idle_signals(plan, model, has_items=bool(options.items))
        wanted = [*scorer.stages, "ratings", "user_events"]
        plan = recorder.record_all(plan, "page", wanted if options.similar else [*wanted, "lists"])
        selects.append(_output(scorer, plan, options.result_columns()))
    key = options.result_columns()[0].removesuffix("_id")
    about = f"One row per model, {key} and place in the list. It is made only if the checks pass."
    result = Table(options.result, about, "\nunion all\n".join(selects))
    return Export([*recorder.tables, result], notes)


def _data(
    recorder: Recorder,
    options: Options,
    catalog: Catalog,
    dialect: Dialect,
    inputs: Mapping[str, str],
) -> Plan:
    """Ids carry their order from here on, so the later steps can treat them as integers."""
    plan = relations.data_plan(catalog, dialect, lambda parts: inputs[parts[0]])
    plan = replace(plan, readable=True)
    if catalog.event_weights:
        plan = recorder.record(_with_table_of_weights(plan, catalog), "event_weights")
    plan = recorder.record_all(plan, "events")
    if not options.items:
        none = "select item_id, cast(null as varchar) as title from events limit 0"
        plan = plan.bind(items=step(none))
    plan = guards.checks(recorder.record(plan, "items"), options)
    return recorder.record(plan, "checks")


def _with_table_of_weights(plan: Plan, catalog: Catalog) -> Plan:
    """Every step reads the weights of events from one table, so a reviewer finds them once."""
    by_weight = sorted(relations.source_weights(catalog).items(), key=lambda pair: -pair[1])
    columns = {"event": "varchar", "weight": "double"}
    plan = plan.bind(event_weights=written_rows(columns, by_weight, plan.dialect))
    for name, node in plan.nodes.items():
        if isinstance(node, Step) and "type_weight" in node.values:
            # The lookup is in the file's first SELECT, which may group its rows.
            first = next(iter(node.ctes.values()), node)
            (rows,) = first.select().inputs
            column = Raw("type_weight" if first.select().plain else "max(type_weight)")
            with_weights = step("with_type_weights", unfiltered=plan.target(name, first, rows))
            inputs = {**node.inputs, rows.name: f"{name}_rows"}
            reading = replace(node, inputs=inputs, values={**node.values, "type_weight": column})
            plan = plan.bind({name: reading, f"{name}_rows": with_weights})
    return plan


def _scorer(model: Chosen, options: Options, catalog: Catalog, data: Plan) -> Scorer:
    if "vector_knn" in (model.algorithm, *re.findall(r"\w+", str(model.settings.get("models")))):
        raise RecsqlError(
            "vector_knn needs Python to compare all pairs of vectors, so it cannot be exported. "
            "Use text_knn."
        )
    is_alone = sum(other.name == model.name for other in options.models) == 1
    name = model.name if is_alone else model.spelled
    stored = model.lists_in(data.dialect)
    scorer = relations.scorer(catalog, data, name, model.algorithm, model.settings, None, stored)
    _check(scorer, options)
    return scorer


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
    if scorer.recipe.without_ratings and not (options.items or scorer.settings.get("source")):
        raise RecsqlError(f"{name} reads the items' text. Name their table with --items.")


def _lists(scorer: Scorer, options: Options, inputs: Mapping[str, str]) -> Plan:
    """The ids that a filter lists are compared as text, since their type is not known. Those in
    a table of pairs are compared as they are."""
    textual = replace(scorer, ids=dict.fromkeys(scorer.ids, "exact"))
    uncast = dict.fromkeys(scorer.ids, "varchar")
    pairs = {n: {"relation": inputs[n], "types": uncast} for n in PAIR_OPTIONS if n in inputs}
    n, lists = check_n(options.n), options.lists.changed(**pairs)
    if options.similar:
        plan = similar_lists(textual, n, lists).bind(asked="catalogue")
    else:
        lists = lists.changed(reasons="because" in options.result_columns())
        plan = pipeline.user_lists(textual, n, lists, textual.plan.bind(scoring.EVERYONE))
        plan = steps.reading_scores_once(plan)
    for name in [name for name in plan.nodes if re.fullmatch(r"(offered|excluded)(_\d+)?", name)]:
        plan = plan.bind({f"{name}_ids": plan.node(name)})
        plan = plan.bind({name: _among("item_id", "catalogue", f"{name}_ids")})
    if options.users is not None:
        rows = [(ids.as_text(user),) for user in listed(options.users)]
        plan = plan.bind(
            user_ids=written_rows({"user_id": "varchar"}, rows, plan.dialect),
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
    columns = ", ".join(f"{values[column]} as {column}" for column in names)
    return formatted(
        f"select {columns} from {plan.reference('page')} as lists "
        f"left join {plan.reference('items')} as items on lists.{names[2]} = items.item_id "
        f"cross join {plan.reference('checks')} as checks where checks.failure is null",
        dialect.name,
    )
