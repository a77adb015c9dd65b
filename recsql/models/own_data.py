"""The algorithms that rank by the caller's own scores or links, and what keeps tests fair."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from recsql.checks import checked_time
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.models import own_sources, shared
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings, as_text
from recsql.models.own_sources import LINKS as LINK_COLUMNS
from recsql.models.own_sources import SCORES, Given, SourceSetting
from recsql.plans.plan import Nodes, Step, step

_NO_WORK = step("select 0 as n_pairs")


def _given(algorithm: Algorithm, settings: Settings) -> Given:
    source: Given | None = settings["source"]
    if source is None:
        raise RecsqlError(
            f"{algorithm.name} needs source= (--source). {algorithm.settings['source'].help}"
        )
    return source


def _work(source: Given) -> Nodes:
    """Only a SELECT over `ratings` is taken to be as slow as a sum over pairs."""
    return {} if "query" in source else {"fit_work": _NO_WORK}


def _table(settings: Settings, data: Data) -> Recipe:
    source = _given(TABLE, settings)
    steps = own_sources.steps("given_scores", source, data) | _work(source)
    steps |= {
        "usable_scores": Step("usable_scores", values={"source": as_text(source)}, inline=True),
        "scores": "table_scores",
        "terms": "table_scores.terms",
    }
    values = {"term_kind": "score"}
    return Recipe(
        steps,
        ("usable_scores",),
        values,
        watch="given_scores_hash",
        without_ratings=True,
        any_sign=True,
    )


def link_steps(name: str, source: Given, data: Data, k: int | None) -> Nodes:
    """Binds the name to a source's links, and `<name>_given_hash` to what a fit watches."""
    values = {"source": as_text(source), "k": k}
    usable = Step("usable_links", {"given_links": f"{name}_given"}, values)
    return own_sources.steps(f"{name}_given", source, data) | {name: usable}


def _links(settings: Settings, data: Data) -> Recipe:
    source = _given(LINKS, settings)
    steps = shared.votes("neighbours", settings) | _work(source)
    steps |= link_steps("neighbours", source, data, settings["k"])
    stages = (*shared.clock(settings), "neighbours")
    return Recipe(steps, stages, watch="neighbours_given_hash", without_ratings=True)


@dataclass(frozen=True)
class _Time(Setting):
    def check(self, name: str, value: Any) -> Any:
        time = checked_time(name, None if value == "none" else value)
        return None if time is None else time.isoformat(" ")


TABLE = Algorithm(
    "table",
    "Your own scores for users and items.",
    "ranking",
    _table,
    {
        "source": SourceSetting(
            str,
            None,
            "A table, SELECT, DataFrame or file of user_id, item_id, score.",
            columns=SCORES,
        ),
        "made_before": _Time(str, None, "The scores were made from the rows before this time."),
    },
)
LINKS = Algorithm(
    "links",
    "The user's items vote along your own links between items.",
    "ranking",
    _links,
    {
        "source": SourceSetting(
            str,
            None,
            "A table, SELECT, DataFrame or file of item_id, other_item_id, weight.",
            columns=LINK_COLUMNS,
        ),
        "k": Setting(int, None, "Links kept per item; none for all.", lowest=1),
        "half_life": shared.HALF_LIFE,
    },
)


def _made_before(settings: Settings) -> Iterator[datetime | None]:
    """For each `table` in a model, the time before which its scores were made, if it is known."""
    if "score" in (settings.get("source") or {}).get("columns", ()):
        yield checked_time("made_before", settings.get("made_before"))
    for entry in settings.get("models", ()):
        if isinstance(entry, Mapping):
            yield from _made_before(entry["settings"])


def require_splittable(settings: Settings) -> None:
    """Refuse links that would be made from the rows that they are judged on."""
    for source in own_sources.sources_in(settings):
        if "unsplit" in source and "score" not in source["columns"]:
            raise RecsqlError(
                f"These links read {source['unsplit']}, which also has the rows that are held out "
                "to judge them. Read ratings in its place, which then has only the training rows."
            )


def require_fair_test(
    engine: Engine, settings: Settings, split: str | None, cutoff: datetime | None
) -> None:
    """Refuse a split whose test rows a source may have seen."""
    own_sources.require_readable(engine, settings)
    require_splittable(settings)
    for time in _made_before(settings) if split != "given" else ():
        if cutoff is None or (time and cutoff < time):
            known = f"cutoff='{time}'" if time else "cutoff="
            raise RecsqlError(
                "recsql cannot make a table's scores again on a split, so they may have seen its "
                f"test rows. Pass {known} (--cutoff), the time before which all the rows behind "
                "them lie, or test= (--test) with rows that they have not seen."
            )


def fair_holdout(settings: Settings) -> Nodes:
    """Steps that make a blend learn its weights only on rows that no source has seen."""
    require_splittable(settings)
    times = list(_made_before(settings))
    if not times:
        return {}
    if None in times:
        raise RecsqlError(
            "A blend learns its weights on held-out rows, which a table's scores may have seen. "
            "Give the blend weights=, or give the table made_before=, the time before which all "
            "the rows behind its scores lie."
        )
    select = "select cast(:time as timestamp) as cutoff"
    return {
        "time_cutoff": Step(select, values={"time": max(filter(None, times))}),
        "holdout_split": step("select 'time' as split"),
    }
