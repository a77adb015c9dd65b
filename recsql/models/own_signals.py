"""What the caller's own data adds to `auto`: columns of vectors, and the links in `signals`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from recsql.errors import RecsqlError
from recsql.models import own_data, own_sources, signals, vectors
from recsql.models.declaration import Data, Settings
from recsql.models.signals import LinkSignal
from recsql.plans.dialects import POSTGRES
from recsql.plans.plan import Node, Nodes, Plan, Step, inline, step, union

_NEIGHBOURS, _LINKS_PER_ITEM = 30, 100
# An item's links add up to about 1, as its walks do, and start with half the weight of those.
_WEIGHT = 0.5
_NAME = re.compile(r"[a-z][a-z0-9_]{0,29}")
_TAKEN = ("purpose", "n_users", *(signal.name for signal in signals.SIGNALS))


class SignalsSetting(own_sources.SourceSetting):
    """Sources of links by name. As text, `sequels=sequel_pairs,picks=picks.csv`."""

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            entries = [] if value == "none" else re.split(r",(?=\w+[=:][^:])", value)
            value = dict(re.findall(r"(?s)([^=:]*)[=:]?(.*)", entry)[0] for entry in entries)
        if value is not None and not isinstance(value, Mapping):
            raise RecsqlError(f'{name} maps names to sources, as in {{"sequels": "sequel_pairs"}}.')
        checked = {}
        for key, source in (value or {}).items():
            if not (isinstance(key, str) and _NAME.fullmatch(key)) or key in _TAKEN:
                raise RecsqlError(
                    f"{key!r} cannot name a signal. Use up to 30 small letters, digits and "
                    f"underscores, and none of {', '.join(_TAKEN)}."
                )
            if source is None or (isinstance(source, str) and not source):
                raise RecsqlError(f"The signal {key} has no source. Write it as {key}=SOURCE.")
            checked[key] = super().check(f"The signal {key}", source)
        return checked or None


@dataclass
class Additions:
    """More of each part of `auto`'s recipe. `watched` names relations of hashes."""

    text_columns: tuple[str, ...]
    signals: list[LinkSignal] = field(default_factory=list)
    steps: Nodes = field(default_factory=dict)
    of_items: list[str] = field(default_factory=list)
    optional: dict[str, Nodes] = field(default_factory=dict)
    watched: list[str] = field(default_factory=list)

    def add(self, name: str, words: str, links: str, new_links: str | None = None) -> None:
        self.signals.append(
            LinkSignal(
                name,
                words,
                _WEIGHT,
                start=_WEIGHT,
                links=links,
                history_weight="lasting",
                new_links=new_links,
            )
        )


def additions(settings: Settings, data: Data) -> Additions:
    """The steps go on top of `auto`'s own, of which they replace a few."""
    stored = {column.lower(): column for column in data.vector_columns}
    chosen = settings["columns"] or (*data.text_columns, *data.vector_columns)
    own = Additions(tuple(column for column in chosen if column.lower() not in stored))
    if not settings["weights"]:
        own_data.require_splittable(settings)
    for name, source in (settings["signals"] or {}).items():
        own.steps |= own_data.link_steps(f"{name}/links", source, data, _LINKS_PER_ITEM)
        own.steps[f"{name}/scaled"] = step("scaled_links", links=f"{name}/links")
        own.watched.append(f"{name}/links_given_hash")
        own.add(name, name, f"{name}/scaled")
    columns = [stored[c] for c in dict.fromkeys(map(str.lower, chosen)) if c in stored]
    if columns and data.dialect in vectors.VECTOR_DIALECTS:
        _rebind(own, [_add_vectors(own, column, data) for column in columns])
    return own


def _add_vectors(own: Additions, column: str, data: Data) -> str:
    """Returns the signal's name, which is also the namespace of its steps."""
    name = column.lower()
    if not _NAME.fullmatch(name) or name in (*_TAKEN, *(each.name for each in own.signals)):
        name = f"vectors_{data.vector_columns.index(column) + 1}"
    steps = vectors.vector_steps(data, column, _NEIGHBOURS)
    unit, nearest = steps["unit_vectors"], steps["vector_knn_weights"]
    assert isinstance(unit, Step)
    assert isinstance(nearest, Step)
    lengths = "select array_length(numbers, 1) as n_numbers from fitted limit 1"
    fitted: Node = "unit_vectors"
    if data.dialect is POSTGRES:  # A job gets the server's arrays as text.
        numbers = "as_vector(cast(numbers as varchar)) as numbers"
        fitted = inline(f"select item_id, {numbers} from unit_vectors")
    steps |= {
        "comparable": step("comparable_vectors", lengths="measured_vectors"),
        "unit_vectors": replace(unit, inputs={"measured_vectors": "comparable"}),
        "links": step("vector_links", neighbours="vector_knn_weights"),
        "vector_similarities": step("vector_similarities", neighbours="vector_knn_weights"),
        "vector_hash": vectors.VECTORS_HASH,
        "vector_work": vectors.VECTOR_WORK,
        # The same for the items that were described after the fit.
        "new_ids": step("select id as item_id from new_items"),
        "new_embeddings": step("only_items", unfiltered="embeddings", chosen="new_ids"),
        "new_measured": step("measured_vectors", embeddings="new_embeddings"),
        "fitted": fitted,
        "lengths": step(lengths),
        "new_comparable": step("comparable_vectors", measured_vectors="new_measured"),
        "new_units": replace(unit, inputs={"measured_vectors": "new_comparable"}),
        "new_neighbours": replace(nearest, inputs={"one": "new_units", "other": "fitted"}),
        "new_links": step("vector_links", neighbours="new_neighbours"),
        "new_similar": step(
            "vector_similarities", neighbours="new_neighbours", others="new_text_similarities"
        ),
    }
    inner = Plan(data.dialect, steps, {"k": _NEIGHBOURS, "signal": name, "built_in": _WEIGHT})
    inner = inner.bind(others="plain_similarities")
    shared = ("new_items", "auto_weights", "plain_similarities", "new_text_similarities")
    own.steps |= Plan(data.dialect).nest(name, inner, *steps, shared=shared).nodes
    own.of_items += [f"{name}/unit_vectors", f"{name}/vector_knn_weights"]
    # A fit from before the column was there has no vectors to compare a new item with.
    no_links = step("select * from new_text_similarities limit 0")
    own.optional[f"{name}/unit_vectors"] = {f"{name}/new_neighbours": no_links}
    own.watched.append(f"{name}/vector_hash")
    own.add(name, f"similar {column}", f"{name}/links", f"{name}/new_links")
    return name


def _rebind(own: Additions, names: list[str]) -> None:
    """Count the vectors in the similar items, and in the work that a call without a fit has."""
    summed = (
        "select item_id, other_item_id, sum(weight) as weight, max(support) as support "
        "from parts group by item_id, other_item_id"
    )
    own.steps |= {
        "plain_similarities": step("auto_similarities"),
        "similar_parts": union(
            ["plain_similarities", *(f"{n}/vector_similarities" for n in names)]
        ),
        "auto_similarities": step(summed, parts="similar_parts"),
        "new_text_similarities": step("new_item_similarities"),
        "new_parts": union(["new_text_similarities", *(f"{n}/new_similar" for n in names)]),
        "new_item_similarities": step(summed, parts="new_parts"),
        "rating_work": step("fit_work"),
        "all_work": union(["rating_work", *(f"{n}/vector_work" for n in names)]),
        "pair_work": step("select sum(n_pairs) as n_pairs from all_work"),
    }
