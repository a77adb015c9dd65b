"""Jobs that work on small integer codes in place of ids.

Codes follow the order of the ids, so ties fall the same way. They make text ids as quick as
integers, let DuckDB aggregate into an array, and make a block a range.
"""

from collections.abc import Sequence
from dataclasses import replace

from recsql.jobs.job import BASE, Job
from recsql.plans.plan import Plan, Source, step

_KINDS = {"user_id": "user", "item_id": "item", "id": "item", "other_id": "item"}
_CODED_STEPS = {
    "sample_keys": step("coded_sample_keys"),
    "candidate_item_matches": step("coded_item_matches"),
    "candidate_user_matches": step("coded_user_matches"),
}


class CodedJob(Job):
    _codes: dict[str, Source]
    _sizes: dict[str, int]
    _n_ratings = 0

    def prepare(self, plan: Plan, *targets: str) -> Plan:
        plan = self.steady(plan, *targets)
        leaves = {
            name: (node.sql, list(self.engine.columns(node.sql)))
            for name in plan.closure(*targets, stop=BASE)
            if isinstance(node := plan.node(name), Source)
        }
        self._codes = {kind: self._number(plan, kind, leaves) for kind in ("user", "item")}
        coded = {
            name: self.table(self._translated(*leaf, "label", "code"))
            for name, leaf in leaves.items()
        }
        plan = plan.bind(coded | _CODED_STEPS)
        if 0 < (plan.values.get("max_items") or 0) <= plan.dialect.max_heap:
            plan = plan.bind(drawn=step("heaped_draws"))
        plan = plan.bind({f"{kind}_codes": codes for kind, codes in self._codes.items()})
        self._sizes = {kind: self.count(plan, f"{kind}_codes") for kind in self._codes}
        self._n_ratings = self.count(plan, "ratings") if "ratings" in coded else 0
        plan = replace(plan, not_text=frozenset(_KINDS))
        return plan.set(n_codes=max(self._sizes.values()) + 1)

    def _number(self, plan: Plan, kind: str, leaves: dict[str, tuple[str, list[str]]]) -> Source:
        selects = [
            f"select distinct {column} as label from {table} as t"
            for table, columns in leaves.values()
            for column in columns
            if _KINDS.get(column) == kind
        ] or [f"select distinct {kind}_id as label from {plan.reference('ratings')} as t"]
        order = "" if f"{kind}_id" in plan.not_text else plan.dialect.byte_order
        return self.table(
            f"select label, cast(row_number() over (order by label{order}) - 1 as integer) as code "
            f"from ({' union '.join(selects)}) as labels where label is not null"
        )

    def _translated(self, table: str, columns: Sequence[str], old: str, new: str) -> str:
        selected = [f"{c}s.{new} as {c}" if c in _KINDS else f"t.{c}" for c in columns]
        joins = [
            f"left join {self._codes[_KINDS[c]].sql} as {c}s on t.{c} = {c}s.{old}"
            for c in columns
            if c in _KINDS
        ]
        return f"select {', '.join(selected)} from {table} as t {' '.join(joins)}"

    def decoded(self, plan: Plan, name: str) -> Source:
        table = super().decoded(plan, name).sql
        return Source(
            f"({self._translated(table, list(self.engine.columns(table)), 'code', 'label')})"
        )
