"""What `Best` promises, against plain arithmetic on inputs that no model gives."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from recsql import RecsqlError
from recsql.jobs import blocks, sum_inputs, sums
from recsql.jobs.job import Best, Split
from recsql.jobs.products import product
from recsql.jobs.runner import Runner
from recsql.plans import templates
from recsql.plans.dialects import DUCKDB
from recsql.plans.plan import Plan, step

K = 4
SUM = """-- Sum over pairs.
select
    own.user_id, link.item_id, sum(own.value * link.value) as total, count(*) as support,
    sum(own.value * link.value) / count(*) as mean
from own
join link on own.topic = link.topic and link.kind = own.kind
group by own.user_id, link.item_id"""
RULES = {
    "among": "allowed",
    "without": "barred",
    "only": "stock",
    "offsets": ("everyone", "bases"),
    "scales": "boosts",
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sums, "SMALL_INPUT", 0)
    monkeypatch.setattr(blocks, "_MAX_BLOCK_ROWS", 70)
    monkeypatch.setattr(product, "_TASK_PAIRS", 60)


@pytest.fixture(scope="module")
def tables():
    """Small whole numbers make many ties. Rows repeat, and some ids are in only one table."""
    rng = np.random.default_rng(0)

    def table(n_rows, **bounds):
        return pa.table({name: rng.integers(*bound, n_rows) for name, bound in bounds.items()})

    return {
        "own": table(90, user_id=(0, 25), topic=(0, 14), kind=(0, 2), value=(-2, 4)),
        "link": table(150, item_id=(0, 40), topic=(2, 16), kind=(0, 3), value=(-1, 4)),
        "allowed": table(60, a=(0, 50)),
        "barred": table(200, a=(0, 30), b=(0, 45)),
        "stock": table(500, a=(2, 30), b=(0, 50)),
        "everyone": pa.table({"a": range(28)}),
        "bases": pa.table({"a": range(3, 48), "b": rng.integers(-2, 6, 45) / 2}),
        "boosts": pa.table({"a": range(10, 50), "b": rng.choice([0, 0.5, 1, 3], 40)}),
    }


def computed(db, tables, sql, best=None):
    with Runner(db.installation.engine, db.installation.progress).job() as job:
        plan = Plan(DUCKDB, {name: job.stage(rows) for name, rows in tables.items()})
        plan = plan.bind(sums=step(sql), marker=step("select 'in SQL' as done"))
        plan = plan.bind(
            result=replace(step("select * from sums cross join marker"), blockwise=True)
        )
        plan = job.compute(plan, "result", Split("Testing", best=best))
        return job.engine.run(plan.render("result")).rows


def expected_pairs(tables, rules):
    """For each user, every pair that counts, with its sums and the offset and scale of its item."""
    rows = {
        name: list(zip(*table.to_pydict().values(), strict=True)) for name, table in tables.items()
    }
    terms = defaultdict(list)
    for user, *key, value in rows["own"]:
        for item, *other_key, weight in rows["link"]:
            if key == other_key:
                terms[user, item].append(value * weight)
    bases = dict(rows["bases"]) if "offsets" in rules else {}
    boosts = dict(rows["boosts"]) if "scales" in rules else {}
    pairs = {(user, item) for (user,) in rows["everyone"] for item in bases} or set(terms)
    if "among" in rules:
        pairs = {pair for pair in pairs if pair[1:] in rows["allowed"]}
    if "without" in rules:
        pairs -= set(rows["barred"])
    if "only" in rules:
        pairs &= set(rows["stock"])
    found = defaultdict(dict)
    for user, item in pairs:
        total, count = sum(terms[user, item]), len(terms[user, item])
        sums = {"total": total, "support": count, "mean": total / max(count, 1)}
        found[user][item] = sums, bases.get(item, 0), boosts.get(item, 1)
    return found


@pytest.mark.parametrize("column", ["total", "mean"])
@pytest.mark.parametrize(
    "rules",
    ["", *RULES, "offsets scales without among", "offsets only scales without"],
)
def test_the_best_pairs_are_all_that_a_list_needs(db, tables, rules, column):
    given = {rule: RULES[rule] for rule in rules.split()}
    best = Best("sums", column, K, **given, instead={"marker": step("select 'cut' as done")})
    found, expected = defaultdict(dict), expected_pairs(tables, given)
    for user, item, *values, done in computed(db, tables, SUM, best):
        assert done == "cut" and item not in found[user]
        found[user][item] = values
    assert found.keys() == expected.keys()
    for user, items in expected.items():
        values = {}
        for item, (row, offset, scale) in items.items():
            value = row[column] + offset
            values[item] = round(value * scale if value > 0 else value, 9)
        order = sorted(items, key=lambda item: (-values[item], item))
        kth = values[order[:K][-1]]
        floor = kth if kth > 0 else -np.inf
        met = {item for item in items if items[item][0]["support"]}
        may_come = {item for item in items if values[item] >= floor}
        assert {*order[:K], *(met & may_come)} <= found[user].keys() <= may_come
        for item, row in found[user].items():
            assert row == pytest.approx(list(items[item][0].values()))


@pytest.mark.parametrize("n_bytes", [4_000, 16_000, 30_000])
@pytest.mark.parametrize("rules", [None, "", "offsets scales without among"])
def test_inputs_that_outgrow_memory_give_the_same_pairs(db, tables, monkeypatch, rules, n_bytes):
    """At most one input fits in these bytes, and at first neither does."""
    best = None
    if rules is not None:
        best = Best("sums", "total", K, **{rule: RULES[rule] for rule in rules.split()})
    every_pair = expected_pairs(tables, (rules or "").split())
    whole = computed(db, tables, SUM, best)
    monkeypatch.setattr(sum_inputs, "_free_bytes", lambda engine: n_bytes / 2)
    in_parts = computed(db, tables, SUM, best)
    assert len(set(in_parts)) == len(in_parts) and set(whole) <= set(in_parts)
    assert all(row[2] == every_pair[row[0]][row[1]][0]["total"] for row in in_parts)


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("<>", "<", "on `<>`"),
        ("as total", "* 2 as total", "dot"),
        ("link.topic", "own.kind", "dot"),
    ],
)
def test_a_marked_product_of_vectors_of_another_shape_is_refused(db, tables, old, new, rule):
    dense = """-- Sum over pairs.
        select own.user_id, link.item_id, dot(own.topic, link.topic) as total
        from own inner join link on own.user_id <> link.item_id"""
    with pytest.raises(RecsqlError, match=f"is marked .* so it must .*{rule}"):
        computed(db, tables, dense.replace(old, new))


def test_join_and_inner_join_are_the_same_sum():
    def shape(sql):
        return templates.pair_sum("", templates.selects(sql, DUCKDB)[""].source, None, None)

    assert shape(SUM) == shape(SUM.replace("join link", "INNER JOIN link"))


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("join link", "left join link", "one inner join"),
        ("count(*) as", "max(own.value) as", "no aggregate but"),
        ("* link.value) as total", "/ link.value) as total", "only by"),
        ("own.topic =", "own.topic <", "join on equalities"),
        ("group by", "group by own.kind,", "group by two columns"),
        ("from own", "from own\n-- Sum over pairs.", "right above"),
    ],
)
def test_a_marked_sum_of_another_shape_is_refused(db, tables, old, new, rule):
    with pytest.raises(RecsqlError, match=rule):
        computed(db, tables, SUM.replace(old, new))
