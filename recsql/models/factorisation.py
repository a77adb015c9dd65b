"""Algorithms that give each user and each item a vector."""

import threading
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from recsql.errors import RecsqlError
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings, Wording
from recsql.plans.plan import Computed, Nodes, Workbench, blockwise, inline, step, swapped

if TYPE_CHECKING:
    import pyarrow as pa

_TABLES = ("factored_items", "item_factors", "user_factors", "dimensions")
_SIZE = step(
    "select count(*) as n_rows, count(distinct user_id) + count(distinct item_id) as n_ids "
    "from all_user_events"
)


class _OneBlasThread:
    """Keeps BLAS on one thread while any fit runs, since more only slow such small products down.

    The setting belongs to the whole process. So the first of several overlapping fits changes it,
    and the last one to end puts it back.
    """

    def __init__(self) -> None:
        self._lock, self._limit, self._n_fits = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if self._n_fits == 0:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._n_fits += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_fits -= 1
            if self._n_fits == 0:
                self._limit.close()


_ONE_BLAS_THREAD = _OneBlasThread()


def _factorise(bench: Workbench, *, rates: bool) -> dict[str, "pa.Table"]:
    from recsql.models import factor_tables

    with _ONE_BLAS_THREAD:
        return factor_tables.factorise(bench, rates=rates)


def _recipe(data: Data, steps: Nodes, *, rates: bool) -> Recipe:
    """`steps` binds the `training_rows` that the items' vectors are learned from, the `evidence`
    that gives each user a vector, and `own_evidence`, which is that of the users in a request."""
    if not data.dialect.solves_equations:
        name, other = ("factors", "residual_knn") if rates else ("als", "rp3beta")
        raise RecsqlError(
            f"{name} needs Python and all ratings in one process, so it runs only on DuckDB and "
            f"PostgreSQL. Use {other}."
        )
    inputs = {name: name for name in ("size", "training_rows", "evidence")}
    steps |= {table: f"factorisation.{table}" for table in _TABLES} | {
        "size": _SIZE,
        "factorisation": Computed(partial(_factorise, rates=rates), inputs),
        "own_checksums": step("checksums", evidence="own_evidence"),
        "solved_users": blockwise("solved_users"),
        "scores": "factor_scores",
        "terms": "factor_terms",
        "own_vectors": swapped("item_vectors", user_factors="own_factors"),
        "their_factors": step("only_items", unfiltered="item_factors", chosen="own_evidence"),
        "their_vectors": step("item_vectors", item_factors="their_factors"),
        "neighbours": "factor_neighbours",
        "user_vectors": swapped("item_vectors"),
    }
    return Recipe(
        steps,
        (*_TABLES, "checksums"),
        {"first_taste": 2 if rates else 1},
        pair_terms=("factor_scores.products",),
        wording=Wording(base="baseline" if rates else ""),
        published={name: name for name in ("item_vectors", "user_vectors")},
    )


def _factors(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {
        "evidence": "rating_evidence",
        "training_rows": "evidence",
        "own_rated": inline("rated", ratings="history"),
        "own_evidence": step("rating_evidence", rated="own_rated"),
    }
    return _recipe(data, steps, rates=True)


def _als(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {
        "evidence": "like_evidence",
        "training_rows": step("like_evidence", strengths="likes"),
        "own_evidence": step("like_evidence", strengths="own_strengths"),
    }
    if data.baskets:  # Guests teach the items, and get no vector.
        steps |= {
            "non_guest_events": step("select * from user_events where user_id is not null"),
            "user_totals": step("pair_totals", all_user_events="non_guest_events"),
            "user_strengths": step("strengths", pair_totals="user_totals"),
            "evidence": step("like_evidence", strengths="user_strengths"),
        }
    return _recipe(data, steps, rates=False)


def _settings(factors: int, rounds: int) -> dict[str, Setting]:
    meaning, search = "The most numbers in a vector, besides biases.", (8, 16, 32, 64)
    return {
        "factors": Setting(int, factors, meaning, lowest=1, highest=256, search=search),
        "rounds": Setting(int, rounds, "Turns of users and items.", lowest=1, highest=1000),
        "seed": Setting(int, 0, "Chooses the random start.", highest=2**32),
    }


ALGORITHMS = (
    Algorithm(
        "factors",
        "Biases and a vector for each user and item. Needs fit.",
        "rating",
        _factors,
        _settings(24, 10),
    ),
    Algorithm(
        "als",
        "A vector for each user and item, from what they like. Needs fit.",
        "ranking",
        _als,
        {
            **_settings(32, 4),
            "confidence": Setting(
                float, 2.0, "How much more a user's own items count.", search=(0.5, 2, 8)
            ),
            "regularization": Setting(
                float,
                0.7,
                "Pulls vectors toward 0; at 1 the weakest factor is about gone.",
                lowest=1e-3,
                highest=10,
                search=(0.3, 0.5, 0.7, 0.9),
            ),
        },
    ),
)
