"""Wire a model's steps to a question: predictions, lists, an audience or an explanation.

Python calls, stored functions, batch jobs and exports all come through here. They differ in
what they bind to `request` (the users), `history` (their rows) and `asked` (pairs or items).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from recsql.ids import SQL_TYPES, Kind
from recsql.models import shared
from recsql.models.declaration import Algorithm, Data, Recipe, Settings
from recsql.models.filters import Filters, Test, filtered
from recsql.plans.plan import Nodes, Plan, Source, Step, step

PREDICTION = ("user_id", "item_id", "score", "raw_score", "support", "source")
LIST = ("rank", *PREDICTION[1:])
SIMILAR = ("rank", "item_id", "similarity", "support")
REASON = ("because_item_id", "because")
RELATED = ("item_id", "rank", "other_item_id", "similarity", "support")
AUDIENCE = ("rank", "user_id", "score")
EXPLANATION = ("kind", "other_id", "weight", "value", "contribution")
EVERY_ITEM = 2**31
KEPT_LENGTH = 10

EVERYONE: Nodes = {
    "request": step("select distinct user_id from ratings"),
    "own_occasions": step("select * from occasions where user_id is not null"),
}
ONE_PAIR: Nodes = {"candidates": "asked", "request": step("select user_id from asked")}
MANY_PAIRS: Nodes = {
    "candidates": step("select distinct user_id, item_id from asked"),
    "request": step("select distinct user_id from asked"),
}


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model's settings on some data. `tables` holds its fit, if it has one. One that
    `trusts_fit` plans sooner: it does not allow for items that have come or gone since, nor fill
    up similar items."""

    name: str
    algorithm: Algorithm
    settings: Settings
    facts: Data
    data: Plan
    ids: Mapping[str, Kind]
    tables: Mapping[str, Source]
    trusts_fit: bool = False

    @cached_property
    def recipe(self) -> Recipe:
        return self.algorithm.recipe(self.settings, self.facts)

    @cached_property
    def live(self) -> Plan:
        """The model as it answers without a fit."""
        recipe = self.recipe
        plan = self.data.bind(shared.common(self.facts) | recipe.steps)
        if f"{recipe.neighbour}_id" in plan.not_text:
            plan = replace(plan, not_text=plan.not_text | {"id"})
        kinds = {"term_kind": recipe.neighbour, "base_kind": recipe.base, "holdout": "time"}
        return plan.set(**{**self.settings, **kinds, **recipe.values})

    @cached_property
    def fitting(self) -> Plan:
        """The model as a fit computes it."""
        return self.live.bind(self.recipe.learned)

    @cached_property
    def plan(self) -> Plan:
        if not self.tables:
            return self.live
        plan = self.fitting.instead({s: self.tables[s] for s in self.stages if s in self.tables})
        return plan if self.trusts_fit else plan.bind(self.recipe.since_fit)

    @cached_property
    def trusting(self) -> "Scorer":
        return replace(self, trusts_fit=True)

    @property
    def rates(self) -> bool:
        return self.algorithm.task == "rating"

    @cached_property
    def stages(self) -> tuple[str, ...]:
        """What a fit stores."""
        means = ("overall", "item_means") if self.rates else ()
        return ("rating_scale", "popular_items", "fitted_items", *means, *self.recipe.stages)

    @cached_property
    def digest(self) -> str:
        return self.fitting.digest(*self.stages, stop=shared.FOOTING)

    @cached_property
    def needs_fit(self) -> bool:
        return self.plan.needs_python(*self.stages)

    @property
    def has_similar(self) -> bool:
        return "neighbours" in self.recipe.steps

    def has_kept(self, n: int, filters: Filters) -> bool:
        """Whether the fit's finished lists answer this, for users who have not changed."""
        short = n + filters.offset <= KEPT_LENGTH
        return "kept_lists" in self.tables and short and filters == Filters()

    def checked_against(self, digest: str) -> "Scorer":
        """Without the kept lists, if something behind them has changed, such as the scale."""
        if "kept_lists" not in self.tables or digest == self.digest:
            return self
        return replace(self, tables={s: t for s, t in self.tables.items() if s != "kept_lists"})

    def with_score(self, raw: str) -> Step:
        return step("clipped" if self.rates else "unclipped", raw=raw)

    def narrowed(self, plan: Plan, side: str, chosen: str) -> Plan:
        """Sum over pairs only for some items on one side, where no fit has done it for all."""
        if not side or self.tables:
            return plan
        return plan.rewired("pair_sums", side, "only_items", chosen=chosen)

    def for_pairs(self, plan: Plan, *, cut: bool = True) -> Plan:
        """Makes `scores` and the terms behind them those of the pairs in `candidates`."""
        kinded = step("select :term_kind as kind, terms.* from terms")
        plan = plan.bind(shortlist="candidates", every_pair="candidates", kinded_terms=kinded)
        for name in self.recipe.matches if cut else ():
            plan = plan.through(name, "only_pairs")
        return plan

    def predictions(self, plan: Plan | None = None, *, few: bool = False) -> Plan:
        """Binds `predictions` and `explanation`, for the pairs in `asked` and `candidates`."""
        plan = plan or self.plan
        plan = self.for_pairs(plan, cut=not plan.readable).bind(
            raw_predictions=step(f"{self.algorithm.task}_predictions"),
            predictions=self.with_score("raw_predictions"),
            explanation=step("explanation", terms=self.recipe.explained),
        )
        return self.narrowed(plan, self.recipe.scored_side, "candidates") if few else plan

    def audience(self, n: object, filters: Filters) -> Plan:
        """Binds `audience`, for the item in `asked_item`."""
        plan = self.predictions(self._knowing(self.plan, filters))
        scored = "select user_id, raw_score from scores where :rates or grade(raw_score) > 0"
        return self.narrowed(plan, self.recipe.scored_side, "asked_item").bind(
            EVERYONE,
            candidates="prospects",
            appeals=Step(scored, values={"rates": self.rates}),
            raw_audience=Step("audience", values={"n": n}),
            audience=self.with_score("raw_audience"),
        )

    def repeats(self, filters: Filters) -> bool:
        """Whether a user's own items may be listed, unless an event keeps them out."""
        return self.algorithm.repeats if filters.include_rated is None else filters.include_rated

    def _knowing(self, plan: Plan, filters: Filters) -> Plan:
        """Binds `known`: the items of their own that each user is not offered."""
        if filters.exclude_events is not None:
            known = Step("known_by_event", values={"include_rated": self.repeats(filters)})
            barring = filters.barring(self.facts)
            return plan.bind(self.recipe.for_repeats, known=known, barring=barring)
        if self.repeats(filters):
            nothing = step("select user_id, item_id from history limit 0")
            return plan.bind(self.recipe.for_repeats, new_scores="scores", known=nothing)
        return plan

    def tests(self, plan: Plan, filters: Filters, *, few: bool) -> tuple[Plan, list[Test]]:
        """What a listed item must pass. For many users that is worked out once, as `allowed`."""
        plan, tests = filters.tests(plan, self.ids["item_id"])
        if filters.offers:  # An offered item is listed whether or not it is still in the data.
            plan = plan.through("gone_items", "other_items", chosen="offered")
        if few or not tests:
            return plan, tests
        whole = "catalogue" if filters.candidates is None else "offered"
        return filtered(plan, "allowed", whole, tests), [("only_items", "allowed")]

    @property
    def may_be_stale(self) -> bool:
        return bool(self.tables) and not self.trusts_fit

    def lists(
        self, n: object, filters: Filters, plan: Plan | None = None, *, few: bool = False
    ) -> Plan:
        """Binds `lists` for the users in `request`, and `unfilled_lists` without popular items."""
        n = filters.depth(n)
        plan = (plan or self.plan).set(n=n, depth=n)
        plan = plan.bind(
            model_offers=step("model_offers" if self.rates else "signed_offers"),
            lists=self.with_score("raw_lists"),
            unfilled=step("raw_lists", offers="model_offers"),
            unfilled_lists=self.with_score("unfilled"),
            sourced=step("select eligible.*, 'model' as source from eligible"),
            all_scores=self.with_score("sourced"),
        )
        plan = self._knowing(plan, filters)
        if few and not (self.tables or plan.readable or "known" in plan.nodes):
            plan = plan.bind(self.recipe.for_few)
        if self.may_be_stale:
            plan = plan.through("known", "known_or_gone").bind(new_scores=step("new_scores"))
        plan, tests = self.tests(plan, filters, few=few)
        plan = filtered(plan, "eligible", "new_scores", tests)
        taken = "taken" if "totals" in self.recipe.steps else "known"
        for name, order, request, skipped in (
            ("shortlist", "likely_items", "request", taken),
            ("popular_shortlist", "popular_items", "fill.short_users", "fill.spoken_for"),
        ):
            if tests:
                offered = step("offered_merits", merits=order)
                merits = {f"{name}_merits": offered if filters.offers else order}
                plan = filtered(plan.bind(merits), f"{name}_allowed", f"{name}_merits", tests)
                plan = plan.bind(filters.order(f"{name}_order", f"{name}_allowed", order))
                order = f"{name}_order"
            inputs = {"request": request, "taken": skipped, "likely_items": order}
            plan = plan.bind(_shortlist(name, inputs, varied=bool(filters.max_per)))
        if filters.max_per:
            plan = plan.set(max_per=filters.max_per[1])
            plan = plan.bind(item_groups=filters.groups(plan), top_scores="eligible")
            plan = plan.through("model_offers", "varied_offers").through("offers", "varied_offers")
        return plan


def _shortlist(name: str, inputs: dict[str, str], *, varied: bool) -> Nodes:
    if not varied:
        return {name: step("shortlist", **inputs)}
    return {
        name: step("varied_shortlist", leading_items=f"{name}_leading", **inputs),
        f"{name}_leading": step("shortlist", **inputs | {"likely_items": f"{name}.leaders"}),
    }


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
    neighbour = types[f"{scorer.recipe.neighbour}_id"]
    items = dict.fromkeys(("other_item_id", "because_item_id"), types["item_id"])
    return types | items | {"other_id": neighbour}
