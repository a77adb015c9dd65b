"""Several rankers or several predictors as one. Each keeps its own steps under a namespace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from recsql.models import holdout, shared
from recsql.models.blend_learning import learn
from recsql.models.blend_settings import Models, Weights, shares
from recsql.models.declaration import Algorithm, Data, Recipe, Settings
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Computed, Nodes, Plan, Step, step

_SHARED = {
    *shared.FOOTING,
    *("request", "history", "candidates", "every_pair"),
    *("rating_scale", "popular_items", "overall", "item_means"),
}
_DEPTH = 500  # of the shortlist of a ranker that has a score for every item
_NOMINEES = 50


@dataclass(frozen=True)
class _Member:
    """One of the blend's models. It binds `its_values` under its namespace."""

    scorer: Scorer

    def moved(self, name: str) -> str:
        return f"in_{self.scorer.name}/{name}"

    def _asked(self, plan: Plan) -> Plan:
        """The blend's `holdout` is its models' too."""
        values = {name: value for name, value in plan.values.items() if name != "holdout"}
        plan = replace(plan, values=values).set(model=self.scorer.name, depth=_DEPTH)
        if self.scorer.rates:
            return plan.bind(
                shortlist="every_pair",
                raw_predictions=step("rating_predictions", asked="every_pair"),
                its_values="predicted_values",
            )
        nothing = step("select user_id, item_id from history limit 0")
        terms = self.scorer.recipe.explained.replace("kinded_terms", "terms")
        return plan.bind(
            taken=nothing,
            its_values="scaled_values",
            its_terms=step("scaled_terms", terms=terms, scales="scaled_values.scales"),
        )

    @property
    def has_terms(self) -> bool:
        """Whether it is a ranker whose score splits up by the user's items."""
        return not self.scorer.rates and bool(self.scorer.recipe.matches)

    @property
    def _outputs(self) -> list[str]:
        return ["its_values", *["its_terms"] * self.has_terms]

    @cached_property
    def _shared(self) -> set[str]:
        return _SHARED - self.scorer.recipe.steps.keys()

    @cached_property
    def stages(self) -> list[str]:
        """Those that its scores need, which leaves out what only `similar` does."""
        plan = self._asked(self.scorer.live.bind(self.scorer.recipe.since_fit))
        needed = set(plan.closure(*self._outputs, stop=self._shared)) - self._shared
        return [stage for stage in self.scorer.stages if plan.resolve(stage) in needed]

    @property
    def matches(self) -> tuple[str, ...]:
        """A ranker's scale needs all of its scores, whichever pairs are wanted."""
        return self.scorer.recipe.matches if self.scorer.rates else ()

    def _nested(self, more: Nodes) -> Mapping[str, Any]:
        plan, targets = self.scorer.live.bind(more), [*self._outputs, *self.stages, *self.matches]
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


def _union(names: Sequence[str]) -> Step:
    inputs = {f"model_{number}": name for number, name in enumerate(names, 1)}
    return step("\nunion all\n".join(f"select * from {name}" for name in inputs), **inputs)


def _given(weights: Mapping[str, float], data: Data) -> Step:
    cast = data.dialect.cast
    rows = [
        f"{cast(name, 'varchar')} as model, {cast(weight, 'double')} as weight, 0 as n_users"
        for name, weight in weights.items()
    ]
    return Step("select :rows", values={"rows": Raw("\nunion all\nselect ".join(rows))})


def _learned(steps: Nodes, members: Sequence[_Member], data: Data) -> Nodes:
    """In the holdout, a model that learns weights of its own has its built-in ones."""
    names, rates = [member.scorer.name for member in members], members[0].scorer.rates
    plan = Plan(data.dialect, steps)
    if rates:
        pairs = step("select user_id, item_id from held_out_ratings")
        plan = plan.bind(candidates=pairs, every_pair="candidates", examples="predictor_examples")
        for member in members:
            for name in member.matches:
                plan = plan.through(member.moved(name), "only_pairs")
    else:
        plan = plan.bind(examples="ranker_examples")
    values = {"repeats": any(m.scorer.algorithm.repeats for m in members), "nominees": _NOMINEES}
    inputs = {name: f"{holdout.SPACE}/{name}" for name in ("examples", "request", "history")}
    return holdout.nested(dict(plan.nodes), values, data, *inputs) | {
        "blend_weights": Computed(partial(learn, models=names, rates=rates), inputs)
    }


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
        "model_values": _union([member.moved("its_values") for member in members]),
        "blend_weights": _given(weights, data),
        "scores": "blend_scores",
        "terms": "blend_scores.terms",
    }
    if terms := [member.moved("its_terms") for member in members if member.has_terms]:
        steps["model_terms"] = _union(terms)
    learned: Nodes = {}
    since_fit: Nodes = {}
    for_repeats: Nodes = {}
    for member in members:
        steps |= member.steps
        learned |= member.changed_by(member.scorer.recipe.learned)
        since_fit |= member.changed_by(member.scorer.recipe.since_fit)
        for_repeats |= member.changed_by(member.scorer.recipe.for_repeats)
    if newcomers := [name for name in since_fit if name.endswith("/newcomers")]:
        since_fit["newcomers"] = _union(newcomers)
    if settings["weights"] is None and len(members) > 1:
        learned |= _learned(steps, members, data)
    watched = [member.moved("watched") for member in members if member.scorer.recipe.watch]
    return Recipe(
        steps,
        (*(member.moved(stage) for member in members for stage in member.stages), "blend_weights"),
        learned=learned,
        since_fit=since_fit,
        for_repeats=for_repeats,
        matches=tuple(m.moved(name) for m in members for name in m.matches) or ("terms",),
        explained="ranker_terms" if terms else "terms",
        reason="popular" if terms else "highly rated",
        published={"weights": "blend_weights"},
        summary=("blend_weights", _summary),
        watch=_union(watched) if watched else None,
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
