"""Bring stored pair sums up to date by swapping the changed users' share of them."""

from dataclasses import dataclass

from recsql.engines.base import Engine
from recsql.jobs.job import Job
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step, step

_PAIR = ["item_id", "other_item_id"]
_THEIRS = "select * from everyone where user_id in (select user_id from changed_users)"


@dataclass(frozen=True)
class Swap:
    """Delete the rows whose `keys` are in the table `outdated`, and insert the query `rows`."""

    keys: list[str]
    outdated: str
    rows: str

    def apply(self, engine: Engine, table: str) -> None:
        same = " and ".join(f"kept.{key} = outdated.{key}" for key in self.keys)
        engine.run(f"delete from {table} as kept using {self.outdated} as outdated where {same}")
        engine.run(f"insert into {table} {self.rows}")


def swaps(job: Job, scorer: Scorer, plan: Plan) -> dict[str, Swap]:
    """A swap for each of the two large tables. `plan` has computed `changed_users`."""
    old, new = (
        job.materialize(plan.bind(everyone=rated, rated=step(_THEIRS)), "rated")
        for rated in (scorer.tables["rated"], plan.node("rated"))
    )
    stored = scorer.tables["pair_sums"]
    sums = [column for column in job.engine.columns(stored.sql) if column not in _PAIR]

    def each(pattern: str, joint: str = ", ") -> Raw:
        return Raw(joint.join(pattern.format(column) for column in sums))

    lists = {
        "sums": each("{0}"),
        "less": each("0 - {0} as {0}"),
        "totals": each("sum({0}) as {0}"),
        "added": each("coalesce(stored_sums.{0}, 0) + changes.{0} as {0}"),
        "moved": each("changes.{0} <> 0", " or "),
    }
    both = plan.nest("old", old, "pair_sums").nest("new", new, "pair_sums")
    shares = {"old_share": "old/pair_sums", "new_share": "new/pair_sums"}
    both = both.bind(stored_sums=stored, swapped_sums=Step("swapped_sums", shares, lists))
    changed = job.table(both.render("swapped_sums")).sql
    return {
        "rated": Swap(["user_id"], plan.reference("changed_users"), new.render("rated")),
        "pair_sums": Swap(_PAIR, changed, f"select * from {changed} where support > 0"),
    }
