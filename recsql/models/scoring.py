"""A model on some data, and the plans for its predictions and explanations.

Python calls, stored functions, batch jobs and exports all come through here. They differ in
what they bind to `request` (the users), `history` (their rows) and `asked` (pairs or items).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from recsql.ids import SQL_TYPES, Kind
from recsql.models import contract, newest, shared
from recsql.models.declaration import Algorithm, Data, Recipe, Settings
from recsql.plans.plan import Nodes, Plan, Source, Step, step

PREDICTION = ("user_id", "item_id", "score", "raw_score", "support", "source")
LIST = ("rank", *PREDICTION[1:])
SIMILAR = ("rank", "item_id", "similarity", "support")
REASON = ("because_item_id", "because")
RELATED = ("item_id", "rank", "other_item_id", "similarity", "support")
AUDIENCE = ("rank", "user_id", "score")
EXPLANATION = ("kind", "other_id", "weight", "value", "contribution")

EVERYONE: Nodes = {
    "request": step("select distinct user_id from ratings"),
    "own_events": step("select * from user_events where user_id is not null"),
}
ONE_PAIR: Nodes = {"candidates": "asked", "request": step("select user_id from asked")}
MANY_PAIRS: Nodes = {
    "candidates": step("select distinct user_id, item_id from asked"),
    "request": step("select distinct user_id from asked"),
}


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model's settings on some data. `tables` holds its fit, if it has one."""

    name: str
    algorithm: Algorithm
    settings: Settings
    facts: Data
    data: Plan
    ids: Mapping[str, Kind]
    tables: Mapping[str, Source]
    #: The options that a named model applies to each of its lists.
    list_options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def recipe(self) -> Recipe:
        return self.algorithm.recipe(self.settings, self.facts)

    @cached_property
    def live(self) -> Plan:
        """The model as it answers without a fit."""
        recipe, wording = self.recipe, self.recipe.wording
        plan = self.data.bind(shared.common(self.facts) | recipe.steps)
        if f"{wording.neighbour}_id" in plan.not_text:
            plan = replace(plan, not_text=plan.not_text | {"id"})
        usual = {"holdout": "time", "purpose": "new", **newest.VALUES}
        kinds = {"term_kind": wording.neighbour, "base_kind": wording.base}
        return plan.set(**{**self.settings, **usual, **kinds, **recipe.values})

    @cached_property
    def fitting(self) -> Plan:
        """The model as a fit computes it."""
        return self.live.bind(self.recipe.learned)

    @cached_property
    def plan(self) -> Plan:
        """The model as it answers now, with its fit if it has one."""
        contract.check(self.algorithm, self.recipe, self.fitting)
        plan = self.live
        if self.tables:
            plan = self.fitting.instead(
                {s: self.tables[s] for s in self.stages if s in self.tables}
            )
        for stage, without in self.recipe.optional.items():
            if stage not in self.tables:
                plan = plan.bind(without)
        return plan

    @cached_property
    def queries(self) -> dict[object, str]:
        """Single questions that were rendered before, since rendering takes a millisecond."""
        return {}

    @property
    def rates(self) -> bool:
        return self.algorithm.task == "rating"

    @property
    def any_sign(self) -> bool:
        """Whether a score recommends an item even if it is not above 0."""
        return self.rates or self.recipe.any_sign

    @cached_property
    def stages(self) -> tuple[str, ...]:
        """What a fit stores."""
        means = ("overall", "item_means") if self.rates else ()
        fallbacks = ("fallback_items",) if self.recipe.has_base_scores else ()
        return ("rating_scale", "popular_items", *means, *self.recipe.stages, *fallbacks)

    @cached_property
    def digest(self) -> str:
        return self.fitting.digest(*self.stages, stop=shared.FOOTING)

    @cached_property
    def needs_fit(self) -> bool:
        return self.plan.needs_python(*self.stages)

    def _sums_pairs(self, plan: Plan, *targets: str) -> bool:
        steps = map(plan.node, plan.closure(*targets))
        return any(isinstance(node, Step) and node.select().is_pair_sum for node in steps)

    def needs_every_pair(self, question: str) -> bool:
        """Whether, without a fit, one answer takes the neighbours of all items."""
        shortcuts = self.recipe.shortcuts
        aliases = {
            "rank": shortcuts.own_alias,
            "rerank": shortcuts.own_alias,
            "similar": shortcuts.similar_alias,
        }
        if aliases.get(question, shortcuts.scored_alias):
            return False
        return self.has_similar or self._sums_pairs(self.live, *self.stages)

    @cached_property
    def reads_few_rows(self) -> bool:
        """Whether a request looks up the user's rows and their links, and scans no table."""
        read = self.plan.closure("scores", stop=contract.ASKED)
        return not {"ratings", "every_pair", "item_factors"}.intersection(read)

    @property
    def column_settings(self) -> list[list[str]]:
        """The settings that name columns of `items`, those of a blend's models too."""
        entries = self.settings.get("models", ())
        own = [self.settings, *(e.get("settings", {}) for e in entries if isinstance(e, Mapping))]
        return [settings["columns"] for settings in own if settings.get("columns")]

    @property
    def has_similar(self) -> bool:
        return "neighbours" in self.recipe.steps

    def with_score(self, raw: str) -> Step:
        return step("clipped" if self.rates else "unclipped", raw=raw)

    def narrowed(self, plan: Plan, alias: str, chosen: str) -> Plan:
        """Sum over pairs only for the chosen items, where no fit has done it for all."""
        if not alias or self.tables:
            return plan
        return plan.rewired("pair_sums", alias, "only_items", chosen=chosen)

    def for_pairs(self, plan: Plan, *, cut: bool = True) -> Plan:
        """Makes `scores` and the terms behind them those of the pairs in `candidates`."""
        plan = plan.bind(padding_pairs="candidates", every_pair="candidates")
        for name in self.recipe.pair_terms if cut else ():
            plan = plan.through(name, "only_pairs")
        return plan

    def predictions(self, plan: Plan | None = None, *, few: bool = False) -> Plan:
        """Binds `predictions` and `explanation`, for the pairs in `asked` and `candidates`."""
        plan = plan or self.plan
        if few and self.tables and not plan.readable:
            plan = plan.bind(self.recipe.shortcuts.fitted_list)
        plan = self.for_pairs(plan, cut=not plan.readable).bind(
            raw_predictions=step(f"{self.algorithm.task}_predictions"),
            predictions=self.with_score("raw_predictions"),
            explanation=step("explanation", terms="explained_terms"),
        )
        if not few:
            return plan
        return self.narrowed(plan, self.recipe.shortcuts.scored_alias, "candidates")


def with_titles(plan: Plan, target: str, column: str = "item_id") -> Plan:
    """Binds `titled`: the target's rows with the title of the item in `column`."""
    select = (
        "select untitled.*, items.title from untitled "
        f"left join items on untitled.{column} = items.item_id"
    )
    return plan.bind(titled=step(select, untitled=target))


def column_types(scorer: Scorer) -> dict[str, str]:
    """The SQL type of each column that an answer can have."""
    types = dict.fromkeys((*PREDICTION, *SIMILAR, *EXPLANATION), "double")
    types |= dict.fromkeys(("rank", "support"), "bigint")
    types |= dict.fromkeys(("source", "kind", "title", "because"), "varchar")
    types |= {column: SQL_TYPES[kind] for column, kind in scorer.ids.items()}
    neighbour = types[f"{scorer.recipe.wording.neighbour}_id"]
    items = dict.fromkeys(("other_item_id", "because_item_id"), types["item_id"])
    return types | items | {"other_id": neighbour}
