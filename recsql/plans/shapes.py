"""Recognise the two steps that an engine may run its own way: a sum over pairs, and a top k."""

import sqlglot
from sqlglot import exp

from recsql.plans.parsing import SETTING
from recsql.plans.syntax import Input, PairSum, Products, Side, Top

Factors = list[tuple[str, str]]


class _OtherShapeError(Exception):
    """The SELECT is not of the shape that was looked for."""


def _require(condition: object) -> None:
    if not condition:
        raise _OtherShapeError


def _parsed(source: str, *allowed: str) -> exp.Select:
    """A SELECT with no clauses but the allowed ones, and no subquery."""
    tree = sqlglot.parse_one(source, "duckdb")
    used = {name for name, value in tree.args.items() if value}
    _require(used <= {"expressions", "from_", *allowed} and len([*tree.find_all(exp.Select)]) == 1)
    assert isinstance(tree, exp.Select)
    return tree


def _tables(expression: exp.Expr) -> set[str]:
    columns = expression.find_all(exp.Column)
    return {column.table for column in columns if not column.name.startswith(SETTING)}


def _sql(expression: exp.Expr) -> str:
    return expression.sql("duckdb", normalize_functions="lower", comments=False)


def _bare(expression: exp.Expr) -> str:
    """Without the names of tables."""
    expression = expression.copy()
    for column in expression.find_all(exp.Column):
        column.set("table", None)
    return _sql(expression)


def top(source: str) -> Top | None:
    try:
        tree = _parsed(source, "qualify", "where")
        _require(tree.args.get("qualify"))
        test = tree.args["qualify"].this
        _require(isinstance(test, exp.LTE) and test.expression.name.startswith(SETTING))
        first, *rest = test.this.args["order"].expressions
        _require(
            len(rest) == 1 and rest[0].this.name == "bytewise" and not rest[0].args.get("desc")
        )
        _require(first.args.get("desc") and first.this.name == "grade")
        (column,) = first.this.expressions
        _require(isinstance(column, exp.Column))
        where = tree.args.get("where")
        _require(not where or _sql(where.this) == f"grade({column.name}) > 0")
    except _OtherShapeError:
        return None
    groups = tuple(group.name for group in test.this.args["partition_by"])
    tie, k = rest[0].this.expressions[0].name, test.expression.name.removeprefix(SETTING)
    tree.set("qualify", None)
    return Top(groups, column.name, tie, k, "select" + _sql(tree).removeprefix("SELECT"))


def pair_sum(source: str, terms: str | None, nearest: str | None) -> PairSum | None:
    """`terms` is the SELECT that makes the join, where `source` only groups its rows, and
    `nearest` a top k between the two."""
    try:
        return _pair_sum(_parsed(source, "group", "joins", "where"), terms, nearest)
    except _OtherShapeError:
        return None


def _pair_sum(tree: exp.Select, terms: str | None, top_k: str | None) -> PairSum:
    _require(tree.args.get("group"))
    tree.set("expressions", [exp.alias_(e.unalias(), e.alias_or_name) for e in tree.expressions])
    joined, made, given = tree, {}, _without_pairs(tree)
    if terms:
        _require(not tree.args.get("joins") and not tree.args.get("where"))
        joined = _parsed(terms, "joins", "where")
        made = {each.alias_or_name: each.unalias() for each in joined.expressions}
        _require(not joined.find(exp.Window, exp.Star, exp.AggFunc))
        passed = made
        if top_k:
            columns = _parsed(top_k, "qualify").expressions
            _require(top(top_k) and all(isinstance(c.unalias(), exp.Column) for c in columns))
            passed = {each.alias_or_name: made[each.unalias().name] for each in columns}
        for column in [*tree.find_all(exp.Column)]:
            if not column.name.startswith(SETTING):
                column.replace(passed[column.name].copy())
    keys, joins = tree.args["group"].expressions, joined.args.get("joins") or []
    _require(len(keys) == 2 and all(isinstance(key, exp.Column) for key in keys))
    _require(len(joins) == 1 and joins[0].kind == "INNER" and joins[0].args.get("on"))
    tables = {table.alias_or_name: table.name for table in joined.find_all(exp.Table)}
    aliases = [key.table for key in keys]
    _require(set(aliases) == tables.keys())

    clauses = [joins[0].args["on"], *([where.this] if (where := joined.args.get("where")) else [])]
    tests = _tests(*clauses)
    across = [test for test in tests if len(_tables(test)) > 1]
    distinct = [t for t in across if isinstance(t, exp.NEQ) and {t.this, t.expression} == {*keys}]
    shared = [test for test in across if test not in distinct]
    _require(len(shared) == 1 and isinstance(shared[0], exp.EQ))
    axes = {min(_tables(axis)): axis for axis in (shared[0].this, shared[0].expression)}

    def own_tests(key: exp.Column) -> list[str]:
        own = [f"({_bare(test)})" for test in tests if _tables(test) <= {key.table}]
        return own + [f"{_bare(column)} is not null" for column in (key, axes[key.table])]

    # The sides of a self-join number their factors together, so that one query serves both.
    alike = len({(tables[key.table], *own_tests(key)) for key in keys}) == 1
    numbers = {"1": 0}
    factors = [numbers, numbers if alike else dict(numbers)]
    sums: dict[Products, int] = {((0, 0),): 0}  # The count comes first.
    for aggregate in [*tree.find_all(exp.AggFunc)]:
        counts = isinstance(aggregate, exp.Count) and isinstance(aggregate.this, exp.Star)
        _require(counts or isinstance(aggregate, exp.Sum))
        products = tuple(
            (
                factors[0].setdefault(left, len(factors[0])),
                factors[1].setdefault(right, len(factors[1])),
            )
            for left, right in ([("1", "1")] if counts else _factors(aggregate.this, *aliases))
        )
        column = exp.column(f"s{sums.setdefault(products, len(sums))}")
        aggregate.replace(exp.cast(column, "int" if counts else "double"))

    nearest = None
    if top_k and (kept := top(top_k)):
        _require({made[name] for name in kept.groups} == {*keys})
        tables_used = _tables(made[kept.column])
        _require(made[kept.tie] in axes.values() and len(tables_used) == 1)
        side, grade = aliases.index(min(tables_used)), f"grade({_bare(made[kept.column])})"
        nearest = side, factors[side].setdefault(grade, len(factors[side]))

    sides = []
    for key, own, name in zip(keys, factors, ("id", "other_id"), strict=True):
        outputs = [each for each in tree.expressions if each.this == key]
        _require(len(outputs) == 1)
        columns = [f"{_bare(key)} as id", f"{_bare(axes[key.table])} as axis"]
        columns += [f"cast({factor} as double) as f{n}" for factor, n in own.items() if n]
        query = f"select {', '.join(columns)} from side where {' and '.join(own_tests(key))}"
        sides.append(Side(Input(tables[key.table], key.table), key.name, outputs[0].alias, query))
        outputs[0].this.replace(exp.column(name))
    _require(all(_tables(each) <= {""} for each in tree.expressions))
    plain = {
        each.alias: int(each.this.this.name[1:])
        for each in tree.expressions
        if isinstance(each.this, exp.Cast) and isinstance(each.this.this, exp.Column)
        if each.this.this.name[1:].isdigit()
    }
    finish = f"select {', '.join(map(_sql, tree.expressions))} from sums"
    return PairSum(sides[0], sides[1], bool(distinct), tuple(sums), plain, finish, nearest, given)


def _without_pairs(tree: exp.Select) -> Input | None:
    """Where a SELECT joins two inputs to a relation of pairs, and groups by those, let it join the
    two alone. Returns the relation."""
    joins, keys = tree.args.get("joins") or [], tree.args["group"].expressions
    if len(joins) != 2:
        return None
    pairs = tree.args["from_"].this
    _require(all(join.kind == "INNER" and join.args.get("on") for join in joins))
    tests, ends = _tests(*(join.args["on"] for join in joins)), {}
    for key, join in zip(keys, joins, strict=False):
        own = join.this.alias_or_name
        links = [t for t in tests if isinstance(t, exp.EQ) and t.this == key]
        _require(_tables(key) == {pairs.alias_or_name} and len(links) == 1)
        _require(_tables(links[0].expression) == {own})
        _require([each.alias for each in tree.expressions if each.this == key] == [key.name])
        ends[key.copy()] = links[0].expression
        tests.remove(links[0])
    _require(tests)
    tree.set("from_", exp.From(this=joins[0].this))
    tree.set("joins", [exp.Join(this=joins[1].this, kind="INNER", on=exp.and_(*tests))])
    for column in [*tree.find_all(exp.Column)]:
        column.replace(ends.get(column, column).copy())
    _require(pairs.alias_or_name not in _tables(tree))
    return Input(pairs.name, pairs.alias_or_name)


def _tests(*clauses: exp.Expr) -> list[exp.Expr]:
    return [t for c in clauses for t in (c.flatten() if isinstance(c, exp.And) else [c])]


def _factors(expression: exp.Expr, left: str, right: str) -> Factors:
    """The expression as a sum of products, each of something on the left and on the right."""

    def times(one: str, other: str) -> str:
        return other if one == "1" else one if other == "1" else f"({one}) * ({other})"

    expression = expression.unnest()
    if _tables(expression) <= {left}:
        return [(_bare(expression), "1")]
    if _tables(expression) == {right}:
        return [("1", _bare(expression))]
    _require(isinstance(expression, exp.Add | exp.Sub | exp.Mul))
    first, second = (_factors(e, left, right) for e in (expression.this, expression.expression))
    if isinstance(expression, exp.Mul):
        return [(times(a, c), times(b, d)) for a, b in first for c, d in second]
    if isinstance(expression, exp.Sub):  # The sign makes no factor of its own.
        second = [(times("-1", a), b) if b == "1" else (a, times("-1", b)) for a, b in second]
    return first + second


def with_pairs(source: str) -> str | None:
    """A plain join that also joins `wanted_pairs` (wanted_user_id, wanted_item_id) on its ids."""
    tree = sqlglot.parse_one(source, "duckdb")
    if not isinstance(tree, exp.Select) or tree.find(
        exp.AggFunc, exp.Window, exp.Distinct, exp.Star
    ):
        return None
    given = {column.alias_or_name: column.unalias() for column in tree.selects}
    tests = (given[key].eq(exp.column(f"wanted_{key}")) for key in ("user_id", "item_id"))
    joined = tree.join("wanted_pairs", on=exp.and_(*tests), join_type="inner").sql("duckdb")
    return "select" + joined.removeprefix("SELECT")
