"""Bring stored pair sums up to date by swapping the changed users' share of them."""

from dataclasses import dataclass

from recsql.engines.base import Engine
from recsql.jobs.job import Job
from recsql.models.scoring import Scorer
from recsql.plans.halves import with_upper_half
from recsql.plans.plan import Plan, step

_PAIR_KEYS = ("id", "other_id", "side")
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
    return {
        "rated": Swap(["user_id"], plan.reference("changed_users"), new.render("rated")),
        "upper_half": _new_sums(job, scorer.tables["upper_half"].sql, old, new),
    }


def _new_sums(job: Job, table: str, old: Plan, new: Plan) -> Swap:
    """The stored sums, less the old share, plus the new. Both come from the model's pair SQL."""
    columns = list(job.engine.columns(table))
    keys = [column for column in columns if column in _PAIR_KEYS]
    sums, key_list = [column for column in columns if column not in keys], ", ".join(keys)

    def share(plan: Plan, sign: str) -> str:
        half = with_upper_half(job.materialize(plan, "vectors"), "sums")
        signed = ", ".join(f"{sign}{column} as {column}" for column in sums)
        return f"({half.render('upper_half', f'{key_list}, {signed}')})"

    def total(column: str) -> str:
        return f"cast(sum({column}) as bigint)" if column == "support" else f"sum({column})"

    net = (
        f"select {key_list}, {', '.join(f'{total(c)} as {c}' for c in sums)} "
        f"from ({share(old, '-')} union all {share(new, '')}) as shares group by {key_list} "
        f"having {' or '.join(f'sum(shares.{column}) <> 0' for column in sums)}"
    )
    added = ", ".join(f"coalesce(kept.{c}, 0) + net.{c} as {c}" for c in sums)
    changed = job.table(
        f"select {key_list}, {added} from ({net}) as net "
        f"left join {table} as kept using ({key_list})"
    ).sql
    return Swap(keys, changed, f"select * from {changed} where support > 0")
