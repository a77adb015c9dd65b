"""Give an exported model its weights, and leave out the signals that have none."""

from collections.abc import Mapping
from dataclasses import replace

from recsql.export.choices import Chosen, Fitted, Rows
from recsql.export.recorder import written_rows
from recsql.models import signals
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Nodes, Plan, Source, Step, step, union

_TYPES = {str: "varchar", float: "double", int: "bigint"}


def origin(model: Chosen, scorer: Scorer, *, has_items: bool) -> str:
    """A sentence on where the weights come from, for a model that could learn them."""
    if model.fitted:
        said = f"{model.name} has the weights that its fit of {model.fitted.fitted_at} learned."
        if not has_items and model.algorithm == "auto":
            said += " It was exported without --items, so it does not compare the items' text."
        return said
    if not scorer.recipe.learned:
        return ""
    return (
        f"{model.name} has its built-in weights, not learned ones, so its lists differ from a "
        "fitted model's. To use those of a fit, export again with --weights-from."
    )


def as_fitted(scorer: Scorer, fitted: Fitted) -> Scorer:
    """The model with the rows that a fit learned in place of its built-in weights."""
    dialect, recipe = scorer.facts.dialect, scorer.recipe
    learned: Nodes = {stage: _written(rows, dialect) for stage, rows in fitted.learned.items()}
    stages = fitted.stages if _weighs_newest_rows(fitted) else fitted.stages - {"newest_weights"}
    absent = {stage: without for stage, without in recipe.optional.items() if stage not in stages}
    recipe = replace(recipe, steps=recipe.steps | learned, learned={}, optional=absent)
    return replace(scorer, algorithm=replace(scorer.algorithm, recipe=lambda *_: recipe))


def _weighs_newest_rows(fitted: Fitted) -> bool:
    """A burst is news since the fit. Each run of an export is a fresh fit, so it finds none."""
    names = {signal.name for signal in signals.of_newest(signals.SIGNALS)} - {"burst"}
    rows = fitted.learned.get("auto_weights", ())
    return any(row["weight"] for row in rows if row["name"] in names)


def _written(rows: Rows, dialect: Dialect) -> Source:
    columns = {name: _TYPES[type(cell)] for name, cell in rows[0].items()}
    return written_rows(columns, sorted(tuple(row.values()) for row in rows), dialect)


def without_idle_signals(plan: Plan, model: Chosen, *, has_items: bool) -> Plan:
    """Leave out the links of each signal of `auto` that cannot add to these lists."""
    if model.algorithm != "auto":
        return plan
    for name, node in plan.nodes.items():
        if isinstance(node, Step) and node.file == "if_weighed":  # which is known by now
            plan = plan.bind({name: node.inputs["unfiltered"]})
    is_repeating, weights = plan.values["purpose"] == "repeats", _weights(plan, model)
    idle = {
        f"{signal.name}_signal"
        for signal in signals.with_links(signals.SIGNALS)
        if not weights.get(signal.name, signal.weight or signal.untimed_weight)
        or (signal.only_repeats and not is_repeating)
        or ("documents" in plan.closure(signal.links) and not has_items)
    }
    idle |= {f"{name}_signal" for name, weight in weights.items() if not weight}  # the user's own
    if used := [name for name in plan.reads("signal_links") if name not in idle]:
        return plan.bind(signal_links=union(used))
    return plan.bind(signal_links=step("select * from repeats_signal limit 0"))


def _weights(plan: Plan, model: Chosen) -> Mapping[str, float]:
    """Each signal's highest weight in these lists, where it is not the built-in one."""
    if not model.fitted:
        return model.settings.get("weights") or {}
    highest: dict[str, float] = {}
    for row in model.fitted.learned["auto_weights"]:
        if (row["purpose"] == "repeats") == (plan.values["purpose"] == "repeats"):
            highest[row["name"]] = max(row["weight"], highest.get(row["name"], 0))
    return highest
