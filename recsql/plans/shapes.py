"""Take apart the SELECTs that a job may run its own way: a sum over pairs, and a top k."""

from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from recsql.plans.syntax import SETTING, Input, PairFilter, PairSum, Products, SumInput, Top

_KEYS = ("user_id", "item_id")


class ShapeError(Exception):
    """A SELECT does not have the shape that was looked for. The message says what it must do."""


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise ShapeError(rule)


def _has_only(tree: exp.Expr, *clauses: str) -> bool:
    """Whether it is a SELECT with no subquery, and no clause but `from` and these."""
    used = {name for name, value in tree.args.items() if value}
    n_selects = len([*tree.find_all(exp.Select)])
    return used <= {"expressions", "from_", *clauses} and n_selects == 1


def _parsed(source: str, *clauses: str) -> exp.Select:
    tree = sqlglot.parse_one(source, "duckdb")
    _require(_has_only(tree, *clauses), "have no subquery, union, distinct, having, order or limit")
    assert isinstance(tree, exp.Select)
    return tree


def _is_inner(join: exp.Join) -> bool:
    return join.kind in ("", "INNER") and not (join.side or join.method) and "on" in join.args


def _tables(expression: exp.Expr) -> set[str]:
    """The aliases of the inputs that it reads."""
    columns = expression.find_all(exp.Column)
    return {column.table for column in columns if not column.name.startswith(SETTING)}


def _sql(expression: exp.Expr) -> str:
    return expression.sql("duckdb", normalize_functions="lower", comments=False)


def _unqualified(expression: exp.Expr) -> str:
    expression = expression.copy()
    for column in expression.find_all(exp.Column):
        column.set("table", None)
    return _sql(expression)


def _conditions(*clauses: exp.Expr) -> list[exp.Expr]:
    """The parts that `and` connects."""
    return [part for c in clauses for part in (c.flatten() if isinstance(c, exp.And) else [c])]


def top(tree: exp.Expr) -> Top | None:
    """Recognise `qualify row_number() over (… order by grade(x) desc, bytewise(y)) <= :k`."""
    if not (tree.args.get("qualify") and _has_only(tree, "qualify", "where")):
        return None
    match tree.args["qualify"].this:
        case exp.LTE(this=exp.Window(this=exp.RowNumber()) as window, expression=limit):
            order = window.args["order"].expressions if window.args.get("order") else []
        case _:
            return None
    keys = [(each.this.name, bool(each.args.get("desc"))) for each in order]
    if keys != [("grade", True), ("bytewise", False)] or not limit.name.startswith(SETTING):
        return None
    column, tie = (each.this.expressions[0] for each in order)
    where = tree.args.get("where")
    if not isinstance(column, exp.Column) or (
        where and _sql(where.this) != f"grade({column.name}) > 0"
    ):
        return None
    uncut = tree.copy()
    uncut.set("qualify", None)
    groups = tuple(group.name for group in window.args["partition_by"])
    return Top(groups, column.name, tie.name, limit.name.removeprefix(SETTING), _sql(uncut))


def pair_filter(tree: exp.Expr) -> PairFilter | None:
    """Recognise `select rows.* from pairs join rows on` two columns of the same names in both."""
    joins = tree.args.get("joins") or []
    if not (len(joins) == 1 and _is_inner(joins[0]) and _has_only(tree, "joins")):
        return None
    inputs = {t.alias_or_name: Input(t.name, t.alias_or_name) for t in tree.find_all(exp.Table)}
    first, *more = tree.expressions
    if more or not (isinstance(first, exp.Column) and first.is_star and len(inputs) == 2):
        return None
    tests = _conditions(joins[0].args["on"])
    if len(tests) != 2 or not all(
        isinstance(test, exp.EQ) and test.this.name == test.expression.name for test in tests
    ):
        return None
    rows = inputs.pop(first.table)
    return PairFilter(rows, *inputs.values())


@dataclass
class _Operand:
    """What a sum reads of one input. `factors` numbers expressions from 1; number 0 is "1"."""

    table: str
    id: exp.Column
    join_keys: list[exp.Expr]
    tests: list[str]
    factors: dict[str, int]

    def number(self, factor: str) -> int:
        return self.factors.setdefault(factor, len(self.factors))

    @property
    def query(self) -> str:
        columns = [f"{_unqualified(self.id)} as id"]
        columns += [f"{_unqualified(key)} as key{n}" for n, key in enumerate(self.join_keys, 1)]
        columns += [f"cast({factor} as double) as f{n}" for factor, n in self.factors.items() if n]
        return f"select {', '.join(columns)} from operand where {' and '.join(self.tests)}"


def pair_sum(source: str, joining: str | None, nearest: str | None) -> PairSum:
    """Take apart a sum over pairs, or raise `ShapeError`.

    `joining` is the SELECT that makes the join, if `source` only groups its rows. `nearest` is a
    top k between the two.
    """
    tree = _parsed(source, "group", "joins", "where")
    ids = tree.args["group"].expressions if tree.args.get("group") else []
    if not ids and any(call.name == "dot" for call in tree.find_all(exp.Anonymous)):
        return _dense_sum(tree)
    _require(len(ids) == 2, "group by two columns")
    tree.set("expressions", [exp.alias_(e.unalias(), e.alias_or_name) for e in tree.expressions])
    given = _take_out_given_pairs(tree)
    joined = _parsed(joining, "joins", "where") if joining else tree
    top_k = _parsed(nearest, "qualify") if nearest else None
    if joining:
        _require(not tree.args.get("where"), "leave any `where` to the SELECT that joins")
        for inner in filter(None, (top_k, joined)):
            _inline(tree, inner)
    left, right, distinct = _operands(joined, tree.args["group"].expressions)
    sums = _take_out_sums(tree, left, right)
    by = _nearest_by(top_k, joined, (left, right)) if top_k else None
    inputs = []
    for operand, name in ((left, "id"), (right, "other_id")):
        outputs = [each for each in tree.expressions if each.this == operand.id]
        _require(len(outputs) == 1, "select each of the two grouped columns once")
        read = Input(operand.table, operand.id.table)
        inputs.append(SumInput(read, operand.id.name, outputs[0].alias, operand.query))
        outputs[0].this.replace(exp.column(name))
    _require(
        all(_tables(each) <= {""} for each in tree.expressions),
        "use other columns only inside sum()",
    )
    by_sql = {f"CAST(s{number} AS DOUBLE)": number for number in range(len(sums))}
    return PairSum(
        left=inputs[0],
        right=inputs[1],
        n_join_keys=len(left.join_keys),
        distinct=distinct,
        sums=sums,
        columns={e.alias: by_sql[_sql(e.this)] for e in tree.expressions if _sql(e.this) in by_sql},
        finish=f"select {', '.join(map(_sql, tree.expressions))} from sums",
        nearest=by,
        given=given,
    )


def _dense_sum(tree: exp.Select) -> PairSum:
    """Take apart `select one.id, other.id, dot(one.x, other.y) from one join other on … <> …`."""
    rule = "select an id of each of two inputs, and then dot() of an array column of each"
    joins = tree.args.get("joins") or []
    tables = {table.alias_or_name: table.name for table in tree.find_all(exp.Table)}
    _require(len(tree.expressions) == 3 and len(joins) == 1 and len(tables) == 2, rule)
    *outputs, product = tree.expressions
    ids, arrays = [each.unalias() for each in outputs], product.unalias().expressions
    _require(product.unalias().name == "dot" and product.alias, rule)
    for columns in (ids, arrays):
        _require(
            [isinstance(each, exp.Column) and each.table for each in columns] == [*tables], rule
        )
    differ = exp.NEQ(this=ids[0].copy(), expression=ids[1].copy())
    _require(
        _is_inner(joins[0]) and joins[0].args["on"] == differ and not tree.args.get("where"),
        "have one inner join, on `<>` between the two ids, and no other condition",
    )
    inputs = []
    for output, id_, array in zip(outputs, ids, arrays, strict=True):
        query = (
            f"select {id_.name} as id, cast({array.name} as double[]) as f1 from operand "
            f"where {id_.name} is not null"
        )
        read = Input(tables[id_.table], id_.table)
        inputs.append(SumInput(read, id_.name, output.alias_or_name, query))
    left, right = inputs
    named_ids = f"id as {left.output}, other_id as {right.output}"
    return PairSum(
        left=left,
        right=right,
        n_join_keys=0,
        distinct=True,
        sums=(((0, 0),), ((1, 1),)),
        columns={product.alias: 1},
        finish=f"select {named_ids}, s1 as {product.alias} from sums",
        nearest=None,
        given=None,
    )


def _inline(tree: exp.Select, inner: exp.Select) -> None:
    """Replace each column of a SELECT by the expression that its input computes for it."""
    made = {each.alias_or_name: each.unalias() for each in inner.expressions}
    _require(
        not any(each.find(exp.Window, exp.Star, exp.AggFunc) for each in inner.expressions),
        "read a SELECT that names each column, and has no window or aggregate among them",
    )
    for column in [*tree.find_all(exp.Column)]:
        if not column.name.startswith(SETTING):
            _require(column.name in made, f"read a SELECT that has the column {column.name}")
            made_as = made[column.name].copy()
            column.replace(made_as if isinstance(made_as, exp.Column) else exp.paren(made_as))


def _operands(joined: exp.Select, ids: list[exp.Expr]) -> tuple[_Operand, _Operand, bool]:
    """The two inputs of the join, and whether it says that their ids differ."""
    joins = joined.args.get("joins") or []
    _require(len(joins) == 1 and _is_inner(joins[0]), "have one inner join, written with `on`")
    tables = {table.alias_or_name: table.name for table in joined.find_all(exp.Table)}
    columns = [each for each in ids if isinstance(each, exp.Column)]
    _require({c.table for c in columns} == tables.keys(), "group by a column of each input")
    where = joined.args.get("where")
    tests = _conditions(joins[0].args["on"], *([where.this] if where else []))
    _require(not any("" in _tables(test) for test in tests), "name the input of each column")
    across = [test for test in tests if len(_tables(test)) > 1]
    distinct = [t for t in across if isinstance(t, exp.NEQ) and {t.this, t.expression} == {*ids}]
    equalities = [test for test in across if test not in distinct]
    ends = [end for test in equalities for end in (test.this, test.expression)]
    _require(
        equalities
        and all(isinstance(test, exp.EQ) for test in equalities)
        and all(len(_tables(end)) == 1 for end in ends),
        "join on equalities between the two inputs, and at most on `<>` between their ids",
    )

    def operand(column: exp.Column) -> _Operand:
        keys = [end for end in ends if _tables(end) == {column.table}]
        own = [f"({_unqualified(test)})" for test in tests if _tables(test) <= {column.table}]
        own += [f"{_unqualified(each)} is not null" for each in (column, *keys)]
        return _Operand(tables[column.table], column, keys, own, {"1": 0})

    left, right = map(operand, columns)
    if (left.table, left.tests) == (right.table, right.tests):
        right.factors = left.factors  # In a self-join, one query then serves both.
    return left, right, bool(distinct)


def _take_out_sums(tree: exp.Select, left: _Operand, right: _Operand) -> tuple[Products, ...]:
    """Replace each aggregate by a column s0, s1, …, and return the terms of each. s0 counts."""
    sums: dict[Products, int] = {((0, 0),): 0}
    for aggregate in [*tree.find_all(exp.AggFunc)]:
        if isinstance(aggregate, exp.Count) and isinstance(aggregate.this, exp.Star):
            aggregate.replace(exp.cast(exp.column("s0"), "int"))
            continue
        _require(
            isinstance(aggregate, exp.Sum) and not isinstance(aggregate.this, exp.Distinct),
            "have no aggregate but sum() and count(*)",
        )
        terms = _terms(aggregate.this, left.id.table, right.id.table)
        products = tuple((left.number(one), right.number(other)) for one, other in terms)
        column = exp.column(f"s{sums.setdefault(products, len(sums))}")
        aggregate.replace(exp.cast(column, "double"))
    return tuple(sums)


def _terms(expression: exp.Expr, left: str, right: str) -> list[tuple[str, str]]:
    """The expression as a sum of products, each of a factor of the left and one of the right."""

    def times(one: str, other: str) -> str:
        if "1" in (one, other):
            return other if one == "1" else one
        return f"({one}) * ({other})"

    expression = expression.unnest()
    if _tables(expression) <= {left}:
        return [(_unqualified(expression), "1")]
    if _tables(expression) == {right}:
        return [("1", _unqualified(expression))]
    _require(
        isinstance(expression, exp.Add | exp.Sub | exp.Mul),
        "name the input of each column, and combine the two inputs only by +, - and *",
    )
    first, second = (_terms(e, left, right) for e in (expression.this, expression.expression))
    if isinstance(expression, exp.Mul):
        return [(times(a, c), times(b, d)) for a, b in first for c, d in second]
    if isinstance(expression, exp.Sub):  # The sign joins a factor that is there anyway.
        second = [(times("-1", a), b) if b == "1" else (a, times("-1", b)) for a, b in second]
    return first + second


def _nearest_by(
    top_k: exp.Select, joined: exp.Select, operands: tuple[_Operand, _Operand]
) -> tuple[int, int]:
    """Which operand, and which of its factors, a top k of each pair's terms goes by."""
    kept, made = top(top_k), {each.alias_or_name: each.unalias() for each in joined.expressions}
    assert kept
    aliases, measure = [operand.id.table for operand in operands], made[kept.column]
    _require(
        {made[name] for name in kept.groups} == {operand.id for operand in operands}
        and [made[kept.tie]] in [operand.join_keys for operand in operands]
        and len(_tables(measure)) == 1,
        "keep each pair's nearest terms by a column of one input, and then by the join key",
    )
    which = aliases.index(min(_tables(measure)))
    return which, operands[which].number(f"grade({_unqualified(measure)})")


def _take_out_given_pairs(tree: exp.Select) -> Input | None:
    """Where a SELECT joins a relation of pairs to two inputs, and groups by those pairs, let it
    join the two inputs alone. Returns the relation of pairs."""
    joins, ids = tree.args.get("joins") or [], tree.args["group"].expressions
    if len(joins) != 2:
        return None
    rule = "join two inputs, or join each of two inputs to one id of the pairs that it groups by"
    pairs = tree.args["from_"].this
    _require(all(map(_is_inner, joins)), rule)
    tests, replacements = _conditions(*(join.args["on"] for join in joins)), {}
    for id_, join in zip(ids, joins, strict=True):
        links = [t for t in tests if isinstance(t, exp.EQ) and id_ in (t.this, t.expression)]
        _require(_tables(id_) == {pairs.alias_or_name} and len(links) == 1, rule)
        own = links[0].expression if links[0].this == id_ else links[0].this
        _require(_tables(own) == {join.this.alias_or_name}, rule)
        _require([each.alias for each in tree.expressions if each.this == id_] == [id_.name], rule)
        replacements[id_.copy()] = own
        tests.remove(links[0])
    _require(tests, rule)
    tree.set("from_", exp.From(this=joins[0].this))
    tree.set("joins", [exp.Join(this=joins[1].this, on=exp.and_(*tests))])
    for column in [*tree.find_all(exp.Column)]:
        column.replace(replacements.get(column, column).copy())
    _require(pairs.alias_or_name not in _tables(tree), rule)
    return Input(pairs.name, pairs.alias_or_name)


def with_pairs(source: str) -> str | None:
    """A plain join that also joins `wanted_pairs` (wanted_user_id, wanted_item_id) on its ids."""
    tree = sqlglot.parse_one(source, "duckdb")
    if not isinstance(tree, exp.Select) or tree.find(
        exp.AggFunc, exp.Window, exp.Distinct, exp.Star
    ):
        return None
    given = {column.alias_or_name: column.unalias() for column in tree.selects}
    tests = (given[key].eq(exp.column(f"wanted_{key}")) for key in _KEYS)
    return tree.join("wanted_pairs", on=exp.and_(*tests), join_type="inner").sql("duckdb")
