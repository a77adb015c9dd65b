"""Ranges of ids, by which a job divides its work."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from recsql.engines.base import Engine
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step


@dataclass(frozen=True)
class Range:
    """The ids from `first` to before `end`, where None is no bound. Text is compared by its bytes,
    as Python orders it."""

    first: Any = None
    end: Any = None

    def test(self, plan: Plan, column: str) -> str:
        """The SQL condition that a column is in the range."""
        if column not in plan.not_text:
            column += plan.dialect.byte_order
        tests = []
        for operator, bound in ((">=", self.first), ("<", self.end)):
            if bound is not None:
                tests.append(f"{column} {operator} {plan.dialect.literal(bound)}")
        return " and ".join(tests) or "true"

    def cut(self, plan: Plan, name: str, column: str) -> Plan:
        """A plan in which a relation has only the rows in the range."""
        if self == EVERY_ID:
            return plan
        plan = plan.through(name, "select * from unfiltered where :test")
        node = plan.node(name)
        assert isinstance(node, Step)
        return plan.bind({name: replace(node, values={"test": Raw(self.test(plan, column))})})


EVERY_ID = Range()


def ranges(starts: Iterable[Any]) -> list[Range]:
    """Ranges that begin at these ids, and together cover every id."""
    plain = {start if isinstance(start, int) else str(start) for start in starts}
    return [Range(*bounds) for bounds in pairwise([None, *sorted(plain)[1:], None])]


def block_starts(engine: Engine, plan: Plan, name: str, column: str, n_rows: float) -> list[Any]:
    """The first id of each block of about that many rows of a relation."""
    cut = Step("select :column as id from whole", {"whole": name}, {"column": Raw(column)})
    plan = plan.bind(cut=cut).set(block_rows=max(n_rows, 1.0))
    return [start for (start,) in engine.run(plan.render("block_starts")).rows]
