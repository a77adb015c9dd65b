"""Bind the files of sql/lists/ to each other, as the rules require."""

from collections.abc import Sequence
from dataclasses import replace

from recsql.lists import caps
from recsql.lists.rules import Rules, with_boosts
from recsql.plans.dialects import SPARK, Raw
from recsql.plans.plan import Plan, Step, step, union

Length = int | Raw
"""How many items a list has. In a stored function it is the SQL of an argument."""

EVERY_ITEM = 2**31
#: The base score of a candidate that nobody has yet.
UNKNOWN_SCORE = -1e9
# A single list reads this many more fallback items, in case some have left the data.
_SPARE_ITEMS = 200
# Where a rule may drop any number of candidates, a first try looks at this many times n of them.
_FIRST_TRY = 10
NOBODY_SCORED = step(
    "select user_id, cast(null as varchar) as purpose, cast(null as double) as user_base "
    "from request limit 0"
)
_NO_BOOSTS = step("select item_id, 1 as boost from fallback_items limit 0")
_PURPOSES = step("select distinct purpose from fallback_items union select 'unscored' as purpose")


def bound(rules: Rules, n: Length) -> Plan:
    plan = rules.plan.set(n=n, unknown_score=UNKNOWN_SCORE)
    plan = plan.bind(barred_pairs=union(rules.barred, "user_id, item_id"))
    plan = plan.bind(boosts=_NO_BOOSTS)
    if rules.boosts:
        plan = with_boosts(plan, rules.boosts, rules.scorer.facts.dialect)
    if rules.allowed:
        others = [step("only_allowed", allowed_pairs=pairs) for pairs in rules.allowed[1:]]
        plan = _passed(plan, "allowed_pairs", rules.allowed[0], others)
    plan = plan.bind(eligible_scores=step("eligible_scores", model_scores="allowed_scores"))
    plan = _single_list(rules, plan, n) if rules.single else _many_lists(rules, plan, n)
    plan = _passed(plan, "tested_candidates", "sortable_candidates", rules.pair_tests)
    plan = caps.capped(plan, "capped_candidates", "tested_candidates", rules.caps)
    if rules.single and (isinstance(n, int) or plan.dialect.limits_by_argument):
        return plan.bind(finalists=step("first_candidates", unfiltered="capped_candidates"))
    return plan.bind(finalists="capped_candidates")


def _only_allowed(rules: Rules) -> list[Step]:
    return [step("only_allowed")] if rules.allowed else []


def _boosted(rules: Rules) -> list[Step]:
    return [step("boosted")] if rules.boosts else []


def _with_leading_scores(fill: str) -> Step:
    columns = "user_id, item_id, raw_score, support, sort_score, tier"
    return union(["leading_scores", fill], columns)


def _single_list(rules: Rules, plan: Plan, n: Length) -> Plan:
    """This query is planned for each request, so it is kept short. Where a rule may drop any
    number of items, it reads all fallback items and does not number them again."""
    offered = rules.offered
    tests = [t for t in rules.item_tests if not (offered and t.inputs["chosen"] == offered.rows)]
    shortlists = []
    if not offered or offered.is_null:
        shortlists.append("usual_shortlist")
    if offered:
        shortlists.append("offered_shortlist")
        plan = plan.bind(offered_shortlist=step("offered_shortlist", offered=offered.rows))
    plan = replace(plan, nested=not plan.readable).set(depth=_single_depth(rules, n, tests))
    plan = plan.bind(
        leading_scores="eligible_scores",
        needy_users="request",
        # Spark's optimizer fails on the scalar subquery in the shorter file.
        shortlist_users=step("shortlist_users") if plan.dialect is SPARK else "shortlist_user",
        fallback_order="fallback_items",
        list_candidates=_with_leading_scores("fill_candidates"),
        usual_shortlist=step("allowed_shortlist" if rules.allowed else "shortlist"),
        whole_shortlist=union(shortlists),
    )
    allowed = _only_allowed(rules)
    plan = _passed(plan, "allowed_scores", "model_scores", rules.item_tests + allowed)
    plan = _passed(plan, "shortlist", "whole_shortlist", tests + allowed if offered else tests)
    last_steps = _boosted(rules)
    if rules.scorer.tables and "usual_shortlist" in shortlists:
        # An offered item is listed whether or not it is still in the data.
        plan = plan.bind(
            described=union(["items", offered.rows], "item_id") if offered else "items"
        )
        last_steps.append(step("still_present"))
    return _passed(plan, "sortable_candidates", "list_candidates", last_steps)


def _single_depth(rules: Rules, n: Length, tests: Sequence[Step]) -> Length:
    """How many fallback items a single list reads, besides those that the user skips."""
    spare = _SPARE_ITEMS if rules.scorer.tables else 0
    depth = n + spare if isinstance(n, int) else Raw(f"{n} + {spare}")
    if rules.caps or rules.pair_tests or rules.allowed or rules.boosts:
        depth = EVERY_ITEM
    for test in tests:
        if is_null := test.values.get("is_null"):
            depth = Raw(f"case when {is_null} then {depth} else {EVERY_ITEM} end")
        else:
            depth = EVERY_ITEM
    if rules.offered and rules.offered.is_null:  # Candidates have a shortlist of their own.
        return Raw(f"case when {rules.offered.is_null} then {depth} end")
    return depth


def _many_lists(rules: Rules, plan: Plan, n: Length) -> Plan:
    """What is the same for all users is worked out once: `allowed_items`, and their order."""
    tests, fallback_order = _only_allowed(rules), "fallback_items"
    if rules.item_tests or rules.scorer.tables:
        present = "catalogue"
        if rules.offered:
            present, fallback_order = rules.offered.rows, "with_offered"
            with_offered = step("with_offered", unfiltered="fallback_items", offered=present)
            plan = plan.bind(with_offered=with_offered, purposes=_PURPOSES)
        plan = _passed(plan, "allowed_items", present, rules.item_tests)
        only_items = step("only_items", chosen="allowed_items")
        plan = _passed(plan, "allowed_fallbacks", fallback_order, [only_items])
        tests, fallback_order = [only_items, *tests], "allowed_fallbacks"
    renumbered = [step("renumbered")] if rules.boosts or fallback_order != "fallback_items" else []
    plan = _passed(plan, "fallback_order", fallback_order, renumbered)
    plan = _passed(plan, "allowed_scores", "model_scores", tests)
    plan = _passed(plan, "sortable_scores", "eligible_scores", _boosted(rules))
    plan = _passed(plan, "sortable_fill", "fill_candidates", _boosted(rules))
    plan = plan.bind(list_candidates=_with_leading_scores("sortable_fill"))
    plan = plan.bind(sortable_candidates="list_candidates")
    plan = plan.through("skipped_pairs", "only_users", chosen="needy_users")
    has_base_scores = plan.node("scored_users") != NOBODY_SCORED
    plan = plan.set(depth=EVERY_ITEM if rules.allowed else n).bind(
        leading_scores="top_scores",
        needy_users="request" if has_base_scores else "short_users",
        shortlist=step("allowed_shortlist" if rules.allowed else "shortlist"),
    )
    if not (rules.caps or rules.pair_tests):
        return plan
    plan = plan.bind(uncapped_needy_users=plan.node("needy_users"))
    plan = plan.bind(uncapped_shortlist=plan.node("shortlist"))
    plan = plan.bind(leading_scores="sortable_scores", needy_users="request")
    groups = rules.caps[0].grouping.inputs.get("item_groups") if rules.caps else None
    if len(rules.caps) == 1 and groups and not (rules.allowed or rules.pair_tests):
        values = {"max_per": rules.caps[0].limit}
        return plan.bind(shortlist=Step("capped_shortlist", {"item_groups": groups}, values))
    return plan.set(depth=EVERY_ITEM)


def reading_scores_once(plan: Plan) -> Plan:
    """For an engine that computes all scores of many users, and not only their best. A fallback
    item then need not be looked up among them: if its score is neither a leading one nor
    lowered, its base score is too low for the list as well."""
    settled = union(["skipped_pairs", "leading_scores"], "user_id, item_id")
    return plan.bind({"fill_candidates.settled_pairs": settled})


def cut_early(plan: Plan, k: int) -> Plan:
    """Drop all but each user's k best scores before they are stored or shuffled, which is costly
    on Spark. A plan with boosts is left as it is, since a boost changes which scores are best."""
    if plan.resolve("sortable_scores") != "eligible_scores":
        return plan
    return plan.bind(
        no_pairs=step("select user_id, item_id from barred_pairs limit 0"),
        uncut_scores=step(
            "eligible_scores", model_scores="allowed_scores", barred_pairs="no_pairs"
        ),
        eligible_scores=Step("deciding_scores", {"unfiltered": "uncut_scores"}, {"n": k}),
    )


def may_drop_many(plan: Plan) -> bool:
    """Whether a rule may drop any number of the candidates, as a cap does."""
    return plan.resolve("capped_candidates") != plan.resolve("sortable_candidates")


def first_try(plan: Plan) -> tuple[Plan, int]:
    """Lists for many users from only their first few candidates, and how many those are. A list
    that comes out full is the true one."""
    length = plan.values["n"] * _FIRST_TRY
    values = {"n": length}
    plan = plan.bind(
        top_scores=Step("top_scores", values=values),
        short_users=Step("short_users", values=values),
        leading_scores="top_scores",
        needy_users=plan.node("uncapped_needy_users"),
        shortlist=plan.node("uncapped_shortlist"),
        all_candidates=plan.node("sortable_candidates"),
        sortable_candidates=Step("raw_lists", {"finalists": "all_candidates"}, values),
    )
    return plan if "allowed_pairs" in plan.nodes else plan.set(depth=length), length


def hopeful(plan: Plan) -> Plan:
    """A single list from the user's own scores alone. It is the true list if it is full, and if
    none of its items has left the data."""
    if not may_drop_many(plan):
        return plan.bind(sortable_candidates="sure_scores")
    values = {"n": plan.values["n"] * _FIRST_TRY}
    first = Step("first_candidates", {"unfiltered": "sure_scores"}, values)
    return plan.bind(sortable_candidates=first)


def _passed(plan: Plan, name: str, rows: str, tests: Sequence[Step]) -> Plan:
    """Binds a name to some rows that have passed through each step in turn."""
    for number, test in enumerate(tests, 1):
        passed = f"{name}_{number}_{test.file}"
        plan = plan.bind({passed: replace(test, inputs={**test.inputs, "unfiltered": rows})})
        rows = passed
    return plan.bind({name: rows})
