"""Jobs that compute a large relation for one range of ids at a time."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from recsql.errors import RecsqlError
from recsql.jobs import shortcuts
from recsql.jobs.job import Best, Job, Split
from recsql.jobs.shortcuts import Found
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step

if TYPE_CHECKING:
    from recsql.jobs.products import Product

_MAX_BLOCK_ROWS = 2**22
_BYTES_PER_BLOCK_ROW = 512
_BYTES_PER_SIDE_ROW = 40
_BYTES_PER_STORED_PAIR = 48  # in scratch and once more, compressed, in the database
_PAIRS_PER_ROW = 100  # a guess, where SQL makes the sums

Cuts = Mapping[str, tuple[str, float]]
"""For each relation that is cut: its id column, and the joined rows that a row causes."""


class BlockJob(Job):
    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        name, split = plan.resolve(name), split or Split("Fitting")
        if not isinstance(node := plan.node(name), Step):
            return self.materialize(plan, name)
        reached = plan.closure(name)
        cuts = {plan.resolve(r): ("user_id", rows) for r, rows in split.cuts.items()}
        cuts = {cut: how for cut, how in cuts.items() if cut in reached}
        plan = self.ahead(plan, name)
        for cut in cuts:
            plan = plan if self._is_light(plan, cut) else self.compute(plan, cut)
        streamed: dict[str, Found] = {}
        for part in plan.closure(name):
            if not (found := shortcuts.pair_sum(plan, part)):
                continue
            under = set(plan.closure(part)[:-1])
            if part != name and not node.blockwise and not under & cuts.keys():
                plan = self.compute(plan, part)
            elif not under & streamed.keys():
                streamed[part] = found
        if not cuts and not streamed:
            return self.materialize(self.share(plan, name, ()), name)
        for part in streamed:
            plan = self.share(plan, part, ())
            streamed[part] = shortcuts.pair_sum(plan, part) or streamed[part]
        key = plan.render(name)
        if key not in self.tables:
            self._fill(key, plan, name, split, cuts, streamed)
        return plan.instead({name: self.tables[key]})

    @staticmethod
    def _is_light(plan: Plan, name: str) -> bool:
        nodes = map(plan.node, plan.closure(name))
        return all(node.select().plain for node in nodes if isinstance(node, Step))

    def _fill(
        self, key: str, plan: Plan, name: str, split: Split, cuts: Cuts, sums: Mapping[str, Found]
    ) -> None:
        memory = self.engine.memory()
        budget = min(memory // _BYTES_PER_BLOCK_ROW, _MAX_BLOCK_ROWS) if memory else _MAX_BLOCK_ROWS
        products = dict(self._products(plan, name, sums, split.best))
        if not cuts and not products:
            ((part, found),) = sums.items()
            alias = found.shape.left.input.alias
            plan = plan.rewired(found.joining, alias, "select * from unfiltered")
            cuts = {f"{found.joining}_{alias}": (found.shape.left.key, _PAIRS_PER_ROW)}
        if name in products and not split.cuts:
            self._check_disk(products[name].n_pairs)
        starts = {start for product in products.values() for start in product.starts(budget)}
        if not any(part in products for part in sums if part == name or split.best):
            starts.update(*(self._starts(plan, cut, *how, budget) for cut, how in cuts.items()))
        plan = self.share(plan, name, [*cuts, *products])
        ranges = list(pairwise([None, *sorted(starts)[1:], None]))
        with self.progress(split.label, len(ranges)) as advance:
            for first, end in ranges:
                with ExitStack() as lent:
                    block = plan
                    for cut, (column, _) in cuts.items():
                        block = _within(block, cut, column, first, end)
                    for part, product in products.items():
                        rows = lent.enter_context(self.engine.lent(product.rows(first, end)))
                        block = _finished(block, part, sums[part], product, rows)
                    if not any(product.best for product in products.values()):
                        block = shortcuts.with_heaps(block, name)
                    if key in self.tables:
                        self.engine.run(f"insert into {self.tables[key].sql} {block.render(name)}")
                    else:
                        self.tables[key] = self.source(self.engine.scratch(block.render(name)))
                advance()
        self.engine.analyze(self.tables[key].sql)

    def _products(
        self, plan: Plan, target: str, sums: Mapping[str, Found], best: Best | None
    ) -> Iterator[tuple[str, "Product"]]:
        """Sparse matrices for the sums whose inputs fit in memory. SQL makes the others."""
        if not self.engine.shares_memory:
            return
        from recsql.jobs.products import Product

        for name, found in sums.items():
            shape, node = found.shape, plan.node(found.joining)
            assert isinstance(node, Step)
            sides = plan.bind(
                left=Step(shape.left.query, {"side": found.left}, node.values),
                right=Step(shape.right.query, {"side": found.right}, node.values),
            )
            room = (self.engine.memory() or 0) // _BYTES_PER_SIDE_ROW
            left = self.engine.arrow(f"{sides.render('left')} limit {room}")
            right = self.engine.arrow(f"{sides.render('right')} limit {room - len(left)}")
            if len(left) + len(right) == room:
                continue
            product = Product(shape, left, right, self.engine.workers())
            keys = shape.left.output, shape.right.output
            if found.wanted:
                product.only(self.engine.arrow(plan.render(found.wanted, ", ".join(keys))))
            elif kept := _best(plan, target, name, found, best):
                among = kept.among and self.engine.arrow(plan.render(kept.among, keys[1]))
                skip = kept.without and self.engine.arrow(
                    plan.render(kept.without, ", ".join(keys))
                )
                product.keep_best(shape.columns[kept.column], kept.k, among, skip)
            yield name, product

    def _starts(self, plan: Plan, name: str, column: str, cost: float, budget: int) -> list[Any]:
        cut = Step("select :column as id from whole", {"whole": name}, {"column": Raw(column)})
        plan = plan.bind(cut=cut).set(block_rows=max(budget / cost, 1.0))
        return [start for (start,) in self.engine.run(plan.render("block_starts")).rows]

    def _check_disk(self, n_pairs: float) -> None:
        needed, free = n_pairs * _BYTES_PER_STORED_PAIR, self.engine.free_disk()
        if free is not None and needed > free + (self.engine.memory() or 0) / 32:
            raise RecsqlError(
                f"This model keeps every item pair: about {n_pairs:,.0f} of them, or "
                f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free on the disk. "
                "Use residual_knn or rp3beta, which keep k neighbours per item."
            )


def _best(plan: Plan, target: str, name: str, found: Found, given: Best | None) -> Best | None:
    """The caller's word on what is read from a sum, or else the top k that is all the target is."""
    if given is None and (top := shortcuts.top(plan, target)):
        shape, k = top
        if shape.groups == (found.shape.left.output,):
            given = Best(plan.reads(target)[0], shape.column, k)
    fits = given and plan.resolve(given.step) == name and given.column in found.shape.columns
    return given if fits else None


def _within(plan: Plan, name: str, column: str, first: Any, end: Any) -> Plan:
    """Ids are compared by their bytes, as Python orders them."""
    bounds = {">=": first, "<": end}
    column += "" if column in plan.not_text else plan.dialect.byte_order
    tests = [
        f"{column} {is_} {plan.dialect.literal(_plain(i))}"
        for is_, i in bounds.items()
        if i is not None
    ]
    if not tests:
        return plan
    plan = plan.through(name, "select * from unfiltered where :test")
    node = plan.node(name)
    assert isinstance(node, Step)
    return plan.bind({name: replace(node, values={"test": Raw(" and ".join(tests))})})


def _plain(value: Any) -> Any:
    return value if isinstance(value, int) else str(value)


def _finished(plan: Plan, name: str, found: Found, product: "Product", rows: str) -> Plan:
    """The step that sums over pairs, reading the product's sums instead."""
    node, shape = plan.node(name), found.shape
    assert isinstance(node, Step)
    sides = {"id": (shape.left, product.ids), "other_id": (shape.right, product.others)}
    uuids = [
        f"cast({column} as uuid) as {column}"
        for column, (side, labels) in sides.items()
        if labels.are_text and side.key.removeprefix("other_") in plan.not_text
    ]
    typed = f"(select * replace ({', '.join(uuids)}) from {rows})" if uuids else rows
    finish = Step(shape.finish, {"sums": f"{name}_sums"}, node.values)
    return plan.instead({name: finish}).bind({f"{name}_sums": Source(typed)})
