"""Wire a model's steps to a question: predictions, lists, similar items or an explanation.

Python calls, stored functions, batch jobs and exports all come through here. They differ in
what they bind to `request` (the users), `history` (their rows) and `asked` (pairs or an item).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from recsql.errors import RecsqlError
from recsql.ids import SQL_TYPES, Kind
from recsql.models.declaration import Algorithm, Nodes, Recipe, Settings, Stage
from recsql.models.filters import Filters
from recsql.plans.halves import from_upper_half
from recsql.plans.plan import Plan, Source, Step, ordered, step
from recsql.state.catalog import Fit

PREDICTION = ("user_id", "item_id", "score", "raw_score", "support", "source")
LIST = ("rank", *PREDICTION[1:])
SIMILAR = ("rank", "item_id", "similarity", "support")
EXPLANATION = ("kind", "other_id", "weight", "value", "contribution")
EVERY_ITEM = 2**31
KEPT_LENGTH = 10

ALL_USERS = step("select distinct user_id from ratings")
FEW_PAIRS: Nodes = {"candidates": "asked", "request": step("select user_id from asked")}
MANY_PAIRS: Nodes = {
    "candidates": step("select distinct user_id, item_id from asked"),
    "request": step("select distinct user_id from asked"),
}


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model's settings on some data. `tables` holds its fitted steps, if any."""

    name: str
    algorithm: Algorithm
    settings: Settings
    recipe: Recipe
    data: Plan
    ids: Mapping[str, Kind]
    tables: Mapping[str, Source]

    @cached_property
    def live(self) -> Plan:
        plan = self.data.bind(self.recipe.steps).set(**{**self.settings, **self.recipe.values})
        if f"{self.recipe.neighbour}_id" in plan.not_text:
            plan = replace(plan, not_text=plan.not_text | {"id", "other_id"})
        return plan.set(term_kind=self.recipe.neighbour, base_kind=self.recipe.base)

    @cached_property
    def plan(self) -> Plan:
        plan, half = self.live.bind(self.tables), self.tables.get("upper_half")
        return from_upper_half(plan, "sums", half) if half else plan

    @property
    def rates(self) -> bool:
        return self.algorithm.task == "rating"

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        means = [Stage("item_means")] if self.rates else []
        return (Stage("overall"), Stage("popular_items"), *means, *self.recipe.stages)

    @cached_property
    def digest(self) -> str:
        return self.live.digest(*(stage.name for stage in self.stages))

    @cached_property
    def needs_fit(self) -> bool:
        return self.plan.needs_python(*(stage.name for stage in self.stages))

    @property
    def has_similar(self) -> bool:
        return "neighbours" in self.recipe.steps

    def has_kept(self, n: int, filters: Filters) -> bool:
        """Whether the fit's finished lists answer this, for users who have not changed."""
        return "kept_lists" in self.tables and n <= KEPT_LENGTH and filters == Filters()

    def checked_against(self, fit: Fit | None) -> "Scorer":
        """Without the kept lists, if something behind them has changed, such as the scale."""
        if not fit or "kept_lists" not in self.tables or fit.digest == self.digest:
            return self
        return replace(self, tables={s: t for s, t in self.tables.items() if s != "kept_lists"})

    def with_score(self, raw: str) -> Step:
        return step("clipped" if self.rates else "unclipped", raw=raw)

    def halved(self, plan: Plan) -> Plan:
        """For a live answer that needs every pair, and so loses no filter by mirroring half."""
        names = [stage.symmetric for stage in self.stages if stage.symmetric]
        if self.tables or not names:
            return plan
        plan = plan.bind(unordered_weights=plan.node("weights"))
        return from_upper_half(plan.bind(weights=ordered("unordered_weights", "id")), names[0])

    def predictions(self) -> Plan:
        """Binds `predictions` and `explanation`, for the pairs in `asked` and `candidates`."""
        return self.plan.bind(
            self.recipe.for_pairs,
            shortlist="candidates",
            raw_predictions=f"{self.algorithm.task}_predictions",
            predictions=self.with_score("raw_predictions"),
        )

    def similar(self, n: object) -> Plan:
        """Binds `similar_items`, for the item in `asked`."""
        if not self.has_similar:
            raise RecsqlError(
                f"{self.name} has no similar items. Use rp3beta, cooccurrence or item_knn; "
                "similar users are in the user_similarities view."
            )
        asked = step("chosen_vectors", vectors="every_vector", chosen="asked")
        return self.plan.set(n=n).bind(
            every_vector=self.plan.node("left_vectors"), left_vectors=asked
        )

    def lists(self, n: object, filters: Filters, *, few: bool = False) -> Plan:
        """Binds `lists` for the users in `request`, and `unfilled_lists` without popular items."""
        repeats = self.algorithm.repeats if filters.include_rated is None else filters.include_rated
        steps: Nodes = {
            **(self.recipe.for_few if few and not repeats else {}),
            "eligible": "new_scores",
            "scored_ahead": step("taken", scored="lowered") if self.rates else "known",
            "shortlist": step("shortlist", taken="scored_ahead"),
            "taken": step("taken", scored="model_offers"),
            "fill": step("shortlist", request="short_users", likely_items="popular_items"),
            "lists": self.with_score("raw_lists"),
            "unfilled_lists": self.with_score("top_scores"),
            "all_scores": self.with_score("eligible"),
        }
        plan = self.plan.bind(steps).set(n=n, depth=n, include_rated=repeats)
        if allowed := filters.allowed(plan, self.ids["item_id"]):
            plan = (
                plan.bind(allowed)
                .set(min_ratings=filters.min_ratings)
                .bind(
                    eligible=step("only_items", unfiltered="new_scores", chosen="allowed"),
                    shortlist=step(
                        "shortlist", taken="scored_ahead", likely_items="allowed_likely"
                    ),
                    fill=step("shortlist", request="short_users", likely_items="allowed_popular"),
                )
            )
            for order in ("likely", "popular"):
                kept = step("only_items", unfiltered=f"{order}_items", chosen="allowed")
                ordered = step("item_order", merits=f"kept_{order}")
                plan = plan.bind({f"kept_{order}": kept, f"allowed_{order}": ordered})
        if filters.max_per:
            plan = plan.set(max_per=filters.max_per[1], depth=EVERY_ITEM).bind(
                item_groups=filters.groups(plan),
                all_offers=step("model_offers", top_scores="eligible"),
                model_offers=step("varied_offers", offers="all_offers"),
                raw_lists=step("raw_lists", offers="varied_offers"),
                unfilled=step("raw_lists", offers="model_offers"),
                unfilled_lists=self.with_score("unfilled"),
            )
        return plan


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
    types |= dict.fromkeys(("source", "kind", "title"), "varchar")
    types |= {column: SQL_TYPES[kind] for column, kind in scorer.ids.items()}
    return types | {"other_id": types[f"{scorer.recipe.neighbour}_id"]}
