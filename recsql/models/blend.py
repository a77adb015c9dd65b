"""Several rankers or several predictors as one. Each keeps its own steps under a namespace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from recsql.models import holdout, own_data, shared
from recsql.models.blend_learning import learn
from recsql.models.blend_settings import Models, Weights, shares
from recsql.models.declaration import Algorithm, Data, Recipe, Settings, Shortcuts, Wording
from recsql.models.scoring import Scorer
from recsql.plans.plan import Computed, Nodes, Plan, Step, literal_rows, step, union

_SHARED = {
    *shared.FOOTING,
    *("request", "history", "candidates", "every_pair"),
    *("rating_scale", "popular_items", "overall", "item_means"),
}
_DEPTH = 500  # A ranker with base scores gives a value to this many of its best items.
_NOMINEES = 50


@dataclass(frozen=True)
class _Member:
    """One of the blend's models. It binds `its_values` under its namespace."""

    scorer: Scorer

    def moved(self, name: str) -> str:
        return f"in_{self.scorer.name}/{name}"

    def _asked(self, plan: Plan) -> Plan:
        """The blend's `holdout` and `purpose` are its models' too."""
        values = {n: value for n, value in plan.values.items() if n not in ("holdout", "purpose")}
        plan = replace(plan, values=values).set(model=self.scorer.name, depth=_DEPTH)
        if self.scorer.rates:
            return plan.bind(
                padding_pairs="every_pair",
                raw_predictions=step("rating_predictions", asked="every_pair"),
                its_values="predicted_values",
            )
        return plan.bind(
            padding_pairs="leading_pairs",
            its_values="scaled_values",
            its_terms=step("scaled_terms", terms="explained_terms", scales="scaled_values.scales"),
        )

    @property
    def has_terms(self) -> bool:
        """Whether it is a ranker whose score splits up by the user's items."""
        return not self.scorer.rates and bool(self.scorer.recipe.pair_terms)

    @property
    def _outputs(self) -> list[str]:
        return ["its_values", "its_terms"] if self.has_terms else ["its_values"]

    @cached_property
    def _shared(self) -> set[str]:
        return _SHARED - self.scorer.recipe.steps.keys()

    @cached_property
    def stages(self) -> list[str]:
        """Those that its scores need, which leaves out what only `similar` does."""
        plan = self._asked(self.scorer.live)
        needed = set(plan.closure(*self._outputs, stop=self._shared)) - self._shared
        # An optional stage that is never stored would always switch its steps off.
        needed.update(s for s, steps in self.scorer.recipe.optional.items() if s not in steps)
        return [stage for stage in self.scorer.stages if plan.resolve(stage) in needed]

    @cached_property
    def new_items(self) -> dict[str, str]:
        added = self.scorer.recipe.new_items
        return {stage: rows for stage, rows in added.items() if stage in self.stages}

    @property
    def pair_terms(self) -> tuple[str, ...]:
        """A ranker's scale needs all of its scores, whichever pairs are wanted."""
        return self.scorer.recipe.pair_terms if self.scorer.rates else ()

    def _nested(self, more: Nodes) -> Mapping[str, Any]:
        plan, targets = (
            self.scorer.live.bind(more),
            [*self._outputs, *self.stages, *self.pair_terms],
        )
        targets += self.new_items.values()
        if watch := self.scorer.recipe.watch:
            plan, targets = plan.bind(watched=watch), [*targets, "watched"]
        space, outer = self.moved("").rstrip("/"), Plan(plan.dialect)
        return outer.nest(space, self._asked(plan), *targets, shared=self._shared).nodes

    @cached_property
    def steps(self) -> Nodes:
        return dict(self._nested({}))

    def changed_by(self, more: Nodes) -> Nodes:
        """The steps that differ when the model binds these."""
        nested = self._nested(more) if more else {}
        return {name: node for name, node in nested.items() if node != self.steps.get(name)}


def _given(weights: Mapping[str, float], data: Data) -> Step:
    columns = {"model": "varchar", "weight": "double", "n_users": "int"}
    return literal_rows(columns, [(*each, 0) for each in weights.items()], data.dialect)


def _learned(steps: Nodes, members: Sequence[_Member], data: Data) -> Nodes:
    """In the holdout, a model that learns weights of its own has its built-in ones."""
    names, rates = [member.scorer.name for member in members], members[0].scorer.rates
    plan = Plan(data.dialect, steps)
    if rates:
        pairs = step("select user_id, item_id from held_out_ratings")
        plan = plan.bind(candidates=pairs, every_pair="candidates", examples="predictor_examples")
        for member in members:
            for name in member.pair_terms:
                plan = plan.through(member.moved(name), "only_pairs")
    else:
        plan = plan.bind(examples="ranker_examples")
    repeats = any(member.scorer.algorithm.repeats for member in members)
    values = {"repeats": repeats, "nominees": _NOMINEES, "purpose": "new"}
    inputs = {name: f"{holdout.SPACE}/{name}" for name in ("examples", "request", "history")}
    learned = Computed(partial(learn, models=names, rates=rates), inputs, takes_sample=True)
    return holdout.nested(dict(plan.nodes), values, data, *inputs) | {"blend_weights": learned}


def _summary(rows: Sequence[Mapping[str, Any]]) -> str:
    weights = ", ".join(
        f"{row['model']} {row['weight']:.3g}" for row in sorted(rows, key=lambda r: -r["weight"])
    )
    n_users = rows[0]["n_users"]
    return (
        f"It weighs {weights} ({f'learned from {n_users:,} users' if n_users else 'not learned'})."
    )


def _recipe(models: Models, settings: Settings, data: Data) -> Recipe:
    members = [
        _Member(Scorer(part.name, part.algorithm, part.settings, data, Plan(data.dialect), {}, {}))
        for part in models.parts(settings["models"])
    ]
    names = [member.scorer.name for member in members]
    weights = dict(zip(names, shares(settings["weights"], names), strict=True))
    steps: Nodes = {
        "model_values": union([member.moved("its_values") for member in members]),
        "blend_weights": _given(weights, data),
        "scores": "blend_scores",
        "terms": "blend_scores.terms",
    }
    if terms := [member.moved("its_terms") for member in members if member.has_terms]:
        steps["model_terms"] = union(terms)
    steps["explained_terms"] = "ranker_terms" if terms else "terms"
    learned: Nodes = {}
    new_items: dict[str, str] = {}
    streamed: list[str] = []
    optional: dict[str, Nodes] = {}
    fitted_list: Nodes = {}
    for member in members:
        steps |= member.steps
        learned |= member.changed_by(member.scorer.recipe.learned)
        new_items |= {member.moved(s): member.moved(rows) for s, rows in member.new_items.items()}
        for stage, without in member.scorer.recipe.optional.items():
            optional[member.moved(stage)] = member.changed_by(without)
        fitted_list |= member.changed_by(member.scorer.recipe.shortcuts.fitted_list)
        streamed += map(member.moved, member.scorer.recipe.shortcuts.streamed)
    if settings["weights"] is None and len(members) > 1:
        learned |= _learned(steps, members, data) | own_data.fair_holdout(settings)
    watched = [member.moved("watched") for member in members if member.scorer.recipe.watch]
    return Recipe(
        steps,
        (*(member.moved(stage) for member in members for stage in member.stages), "blend_weights"),
        learned=learned,
        optional=optional,
        new_items=new_items,
        pair_terms=tuple(m.moved(name) for m in members for name in m.pair_terms) or ("terms",),
        wording=Wording(reason="popular" if terms else "highly rated"),
        shortcuts=Shortcuts(fitted_list=fitted_list, streamed=tuple(streamed)),
        published={"weights": "blend_weights"},
        summary=("blend_weights", _summary),
        watch=union(watched) if watched else None,
        without_ratings=all(member.scorer.recipe.without_ratings for member in members),
    )


def _adapted(models: Models, blend: Algorithm, settings: Settings) -> Algorithm:
    algorithms = [part.algorithm for part in models.parts(settings["models"])]
    return replace(blend, task=algorithms[0].task, repeats=any(a.repeats for a in algorithms))


def of(known: Mapping[str, Algorithm]) -> Algorithm:
    """The algorithm that blends any of these."""
    models = Models(list, ["residual_knn", "factors"], "Rankers, or predictors.", known=known)
    return Algorithm(
        "blend",
        "The weighted mean of several models.",
        "rating",
        partial(_recipe, models),
        {"models": models, "weights": Weights(dict, None, "In place of learned ones.")},
        adapt=partial(_adapted, models),
    )
