"""From scores to lists. Single calls, batches, stored functions and exports all come through here.

The steps are files in sql/lists/, and `steps.py` binds them:

1. Filter. `eligible_scores` are the model's scores that the rules allow.
2. Pad and fill. `shortlist` has enough of the best items that need no history to be listed: by
   their base score, or else by popularity. `list_candidates` holds both kinds.
3. Boost and cap. The candidates are put in order, and too many from one group are dropped.
4. Cut. `raw_lists` keeps each user's n best, and `page` the part that is shown.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from recsql.lists import own_items, reasons, steps
from recsql.lists.options import OPTIONS, ListOptions
from recsql.lists.rules import Argument, Rules
from recsql.lists.steps import EVERY_ITEM, Length
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, Step, step

_WHOLE_SCORES = step(
    "select user_id, item_id, raw_score, support, raw_score as correction from scores"
)
_BOOSTED_LISTS = step(
    "select *, case when raw_score is not null then sort_score end as score from raw_lists"
)


def columns(scorer: Scorer, options: ListOptions) -> tuple[str, ...]:
    return scoring.LIST + scoring.REASON if options.over(scorer).reasons else scoring.LIST


def user_lists(
    scorer: Scorer,
    n: Length,
    options: ListOptions,
    plan: Plan | None = None,
    *,
    single: bool = False,
) -> Plan:
    """Binds `lists` for the users in `request`, and `page`: their rows from the offset on, with
    reasons if those are wanted. `single` promises that `request` has one user."""
    plan = own_items.bind_known(scorer, plan or scorer.plan, options)
    plan = plan.set(negative_tier=1 if scorer.any_sign else 3)
    if scorer.recipe.has_base_scores:
        plan = plan.bind(padded_totals="totals")
        if "model_scores" not in scorer.recipe.steps:
            plan = plan.bind(model_scores="scores")
    else:
        plan = without_base_scores(plan.bind(model_scores=_WHOLE_SCORES))
    if single and not plan.readable:
        plan = _with_shortcuts(scorer, plan, leaves_out_all=plan.values["purpose"] == "new")
    rules = Rules(scorer, plan, single, barred=["known"])
    plan = ranked(rules, n, options)
    plan = plan.bind(lists=_BOOSTED_LISTS if rules.boosts else scorer.with_score("raw_lists"))
    plan = from_offset(plan, options, "lists")
    return reasons.with_reasons(scorer, plan) if options.over(scorer).reasons else plan


def reranked(scorer: Scorer, items: Argument | Sequence[Any], plan: Plan) -> Plan:
    """Binds `lists` to exactly these items, in the order of the user in `request`. Of a named
    list's options only the boost applies, since the others would drop items."""
    kept = {name: value for name, value in scorer.list_options.items() if name == "boost"}
    options = ListOptions(candidates=items, include_rated=True)
    return user_lists(replace(scorer, list_options=kept), EVERY_ITEM, options, plan, single=True)


def all_scores(scorer: Scorer) -> Plan:
    """Binds `all_scores`: every item that the user in `request` lacks and the model can score."""
    scored = (
        "select user_id, item_id, raw_score, support, 'model' as source from finalists "
        "where tier <> 2"
    )
    plan = user_lists(scorer, EVERY_ITEM, ListOptions(reasons=False), single=True)
    return plan.bind(scored=step(scored), all_scores=scorer.with_score("scored"))


def without_base_scores(plan: Plan) -> Plan:
    """Lists fall back on the popular items alone."""
    return plan.bind(fallback_items="popular_fallbacks", scored_users=steps.NOBODY_SCORED)


def _with_shortcuts(scorer: Scorer, plan: Plan, *, leaves_out_all: bool) -> Plan:
    """The model's quicker ways to the scores of one user."""
    shortcuts = scorer.recipe.shortcuts
    if isinstance(history := plan.node("history"), Step):
        plan = plan.bind(history=replace(history, costly=True))
    if scorer.tables:
        return plan.bind(shortcuts.fitted_list)
    if leaves_out_all and shortcuts.unfitted_list:
        return plan.bind(shortcuts.unfitted_list)
    return scorer.narrowed(plan, shortcuts.own_alias, "history")


def from_offset(plan: Plan, options: ListOptions, lists: str) -> Plan:
    if not options.offset:
        return plan.bind(listed=lists, page="listed")
    values = {"offset": options.offset}
    later = Step("select * from lists where rank > :offset", {"lists": lists}, values)
    return plan.bind(listed=later, page="listed")


def ranked(rules: Rules, n: Length, options: ListOptions) -> Plan:
    """Binds `raw_lists` from `model_scores` and `fallback_items`, under the rules of a named
    list's stored options and then of the call's own."""
    call = "similar" if rules.of_items else "rank"
    for given in (rules.scorer.list_options, options):
        for name, option in OPTIONS.items():
            if name in given and option.rule and call in option.calls:
                option.rule(rules, given[name])
    return steps.bound(rules, n + options.offset if isinstance(n, int) else n)


def audience(scorer: Scorer, n: Length, options: ListOptions) -> Plan:
    """Binds `audience`: the best users for the item in `asked_item`."""
    plan = scorer.predictions(own_items.bind_known(scorer, scorer.plan, options))
    scored = "select user_id, raw_score from scores where :any_sign or grade(raw_score) > 0"
    return scorer.narrowed(plan, scorer.recipe.shortcuts.scored_alias, "asked_item").bind(
        scoring.EVERYONE,
        candidates="prospects",
        appeals=Step(scored, values={"any_sign": scorer.any_sign}),
        raw_audience=Step("audience", values={"n": n}),
        audience=scorer.with_score("raw_audience"),
    )
