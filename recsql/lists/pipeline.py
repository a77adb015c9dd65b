"""From scores to lists. Single calls, batches, stored functions and exports all come through here.

The steps are files in sql/lists/:

1. Filter. `eligible_scores` are the model's scores that the rules allow.
2. Pad and fill. `shortlist` has enough of the best items that need no history to be listed: by
   their base score, or else by popularity. `list_candidates` holds both kinds.
3. Cap. Too many candidates from one group are dropped.
4. Cut. `raw_lists` keeps each user's n best, and `page` the part that is shown.
"""

from collections.abc import Sequence
from dataclasses import replace

from recsql.lists import own_items, reasons
from recsql.lists.options import OPTIONS, ListOptions
from recsql.lists.rules import Rules
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step, step, union

Length = int | Raw
"""How many items a list has. In a stored function it is the SQL of an argument."""

EVERY_ITEM = 2**31
# A single list reads this many more fallback items, in case some have left the data.
_SPARE_ITEMS = 200
# The base score of a candidate that nobody has yet.
_UNKNOWN_SCORE = -1e9
NO_USERS = step("select user_id from request limit 0")
_UNSCORED = step(
    "select user_id, cast(null as varchar) as purpose, cast(null as double) as user_base "
    "from request limit 0"
)
_WHOLE_SCORES = step(
    "select user_id, item_id, raw_score, support, raw_score as correction from scores"
)
_PURPOSES = step(
    "select 'unscored' as purpose union select 'any' as purpose "
    "union select cast(:purpose as varchar) as purpose"
)


def columns(options: ListOptions) -> tuple[str, ...]:
    return scoring.LIST + scoring.REASON if options.reasons else scoring.LIST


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
    plan = plan.set(negative_tier=1 if scorer.rates else 3)
    if scorer.recipe.has_base_scores:
        plan = plan.bind(model_scores="scores", padded_totals="totals")
    else:
        plan = without_base_scores(plan.bind(model_scores=_WHOLE_SCORES))
    if single and not plan.readable:
        plan = _with_shortcuts(scorer, plan, leaves_out_all=plan.values["purpose"] == "new")
    plan = ranked(Rules(scorer, plan, single, barred=["known"]), n, options)
    plan = from_offset(plan.bind(lists=scorer.with_score("raw_lists")), options, "lists")
    return reasons.with_reasons(scorer, plan) if options.reasons else plan


def may_hope(scorer: Scorer, options: ListOptions) -> bool:
    """Whether `hopeful` is likely to give a user's whole list."""
    recipe = scorer.recipe
    if not recipe.pair_terms or options.keys() & {"candidates", "max_per"}:
        return False
    # A predictor's base scores differ from user to user, so `sure_scores` cannot judge by them.
    return not (scorer.rates and recipe.has_base_scores)


def hopeful(plan: Plan) -> Plan:
    """A single list from the user's own scores alone. It is the true list if it is full, and if
    none of its items has left the data."""
    return plan.bind(finalists=step("first_candidates", unfiltered="sure_scores"))


def all_scores(scorer: Scorer) -> Plan:
    """Binds `all_scores`: every item that the user in `request` lacks and the model can score."""
    scored = (
        "select user_id, item_id, raw_score, support, 'model' as source from finalists "
        "where tier <> 2"
    )
    plan = user_lists(scorer, EVERY_ITEM, ListOptions(), single=True)
    return plan.bind(scored=step(scored), all_scores=scorer.with_score("scored"))


def without_base_scores(plan: Plan) -> Plan:
    """Lists fall back on the popular items alone."""
    return plan.bind(fallback_items="popular_fallbacks", scored_users=_UNSCORED)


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
    """Binds `raw_lists` from `model_scores` and `fallback_items`, under the options' rules."""
    for name, option in OPTIONS.items():
        if name in options and option.rule:
            option.rule(rules, options[name])
    if isinstance(n, int):
        n += options.offset
    plan = rules.plan.set(n=n, unknown_score=_UNKNOWN_SCORE)
    plan = plan.bind(barred_pairs=union(rules.barred, "user_id, item_id"))
    if rules.cap:
        plan = plan.bind(item_groups=plan.node(rules.cap[0])).set(max_per=rules.cap[1])
    return _single_list(rules, plan, n) if rules.single else _many_lists(rules, plan, n)


def _single_list(rules: Rules, plan: Plan, n: Length) -> Plan:
    """This query is planned for each request, so it is kept short. Where a rule may drop any
    number of items, it reads all fallback items and does not number them again."""
    tests, offered = rules.item_tests, rules.offered
    others = [test for test in tests if not (offered and test.inputs["chosen"] == offered.rows)]
    shortlists = []
    if not offered or offered.is_null:
        shortlists.append("usual_shortlist")
    if offered:
        shortlists.append("offered_shortlist")
        plan = plan.bind(offered_shortlist=step("offered_shortlist", offered=offered.rows))
    plan = replace(plan, nested=not plan.readable).bind(
        eligible_scores=step("eligible_scores", model_scores="allowed_scores"),
        leading_scores="eligible_scores",
        needy_users="request",
        shortlist_users="shortlist_user",
        fallback_order="fallback_items",
        usual_shortlist=step("shortlist"),
        whole_shortlist=union(shortlists),
    )
    plan = _filtered(plan, "allowed_scores", "model_scores", tests)
    plan = _filtered(plan, "shortlist", "whole_shortlist", others)
    last_steps = []
    if rules.scorer.tables and "usual_shortlist" in shortlists:
        # An offered item is listed whether or not it is still in the data.
        described = union(["items", offered.rows], "item_id") if offered else "items"
        plan = plan.bind(described=described)
        last_steps.append(step("still_present"))
    if rules.cap:
        last_steps.append(step("capped"))
    if isinstance(n, int) or plan.dialect.limits_by_argument:
        last_steps.append(step("first_candidates"))
    plan = plan.set(depth=_single_depth(rules, n, others))
    return _filtered(plan, "finalists", "list_candidates", last_steps)


def _single_depth(rules: Rules, n: Length, tests: Sequence[Step]) -> Length:
    """How many fallback items a single list reads, besides those that the user skips."""
    spare = _SPARE_ITEMS if rules.scorer.tables else 0
    depth = n + spare if isinstance(n, int) else Raw(f"{n} + {spare}")
    for test in tests:
        is_null = test.values.get("is_null", "false")
        depth = Raw(f"case when {is_null} then {depth} else {EVERY_ITEM} end")
    if rules.cap or any("is_null" not in test.values for test in tests):
        depth = EVERY_ITEM
    if rules.offered and rules.offered.is_null:  # Candidates have a shortlist of their own.
        return Raw(f"case when {rules.offered.is_null} then {depth} end")
    return depth


def _many_lists(rules: Rules, plan: Plan, n: Length) -> Plan:
    """What is the same for all users is worked out once: `allowed_items`, and their order."""
    plan = plan.set(depth=n).bind(allowed_scores="model_scores", fallback_order="fallback_items")
    if rules.item_tests or rules.scorer.tables:
        present, fallbacks = "catalogue", "fallback_items"
        if rules.offered:
            present, fallbacks = rules.offered.rows, "with_offered"
            with_offered = step("with_offered", unfiltered="fallback_items", offered=present)
            plan = plan.bind(with_offered=with_offered, purposes=_PURPOSES)
        plan = _filtered(plan, "allowed_items", present, rules.item_tests)
        plan = plan.bind(
            allowed_scores=step("only_items", unfiltered="model_scores", chosen="allowed_items"),
            allowed_fallbacks=step("only_items", unfiltered=fallbacks, chosen="allowed_items"),
            fallback_order=step("renumbered", unfiltered="allowed_fallbacks"),
        )
    has_base_scores = plan.node("scored_users") != _UNSCORED
    plan = plan.bind(
        eligible_scores=step("eligible_scores", model_scores="allowed_scores"),
        leading_scores="top_scores",
        needy_users="request" if has_base_scores else "short_users",
        finalists="list_candidates",
    ).through("skipped_pairs", "only_users", chosen="needy_users")
    if not rules.cap:
        return plan
    return plan.bind(
        leading_scores=step("capped", unfiltered="eligible_scores"),
        shortlist="capped_shortlist",
        finalists=step("capped", unfiltered="list_candidates"),
    )


def _filtered(plan: Plan, name: str, rows: str, tests: Sequence[Step]) -> Plan:
    """Binds a name to some rows that have passed through each step in turn."""
    for test in tests:
        passed = f"{name}_{test.inputs.get('chosen', test.file)}"
        plan = plan.bind({passed: replace(test, inputs={**test.inputs, "unfiltered": rows})})
        rows = passed
    return plan.bind({name: rows})


def audience(scorer: Scorer, n: Length, options: ListOptions) -> Plan:
    """Binds `audience`: the best users for the item in `asked_item`."""
    plan = scorer.predictions(own_items.bind_known(scorer, scorer.plan, options))
    scored = "select user_id, raw_score from scores where :rates or grade(raw_score) > 0"
    return scorer.narrowed(plan, scorer.recipe.shortcuts.scored_alias, "asked_item").bind(
        scoring.EVERYONE,
        candidates="prospects",
        appeals=Step(scored, values={"rates": scorer.rates}),
        raw_audience=Step("audience", values={"n": n}),
        audience=scorer.with_score("raw_audience"),
    )
