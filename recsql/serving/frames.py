"""DataFrames in and out, with the same column types on every engine."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsql import ids
from recsql.engines.base import Rows
from recsql.jobs.job import Job
from recsql.lists.kinds import Lookup
from recsql.lists.options import ListOptions
from recsql.models.scoring import Scorer, column_types
from recsql.plans.plan import Source

_STRING = pd.StringDtype(na_value=np.nan)
_OPTIONAL = ("other_id", "because_item_id")
_ARROW_TYPES = {"bigint": pa.int64(), "double": pa.float64()}


def from_rows(result: Rows, scorer: Scorer) -> pd.DataFrame:
    types = column_types(scorer)
    columns: dict[str, Any] = {}
    for position, name in enumerate(result.columns):
        cells = [row[position] for row in result.rows]
        if types[name] == "double":
            columns[name] = np.array(cells, float)
        elif name == "item_id" and types[name] == "bigint" and {*map(type, cells)} - {int}:
            columns[name] = np.array(cells, object)  # A caller's id may be of another kind.
        elif types[name] == "bigint":
            columns[name] = pd.array(cells, "Int64") if name in _OPTIONAL else np.array(cells, int)
        else:
            columns[name] = pd.array([None if c is None else str(c) for c in cells], _STRING)
    return pd.DataFrame(columns, copy=False)


def from_arrow(table: pa.Table, scorer: Scorer) -> pd.DataFrame:
    types = column_types(scorer)
    schema = pa.schema([(n, _ARROW_TYPES.get(types[n], pa.string())) for n in table.column_names])
    frame: pd.DataFrame = table.cast(schema).to_pandas()
    for name in (n for n in _OPTIONAL if n in frame and types[n] == "bigint"):
        frame[name] = table[name].cast(pa.int64()).to_pandas(types_mapper=lambda _: pd.Int64Dtype())
    return frame


def id_column(values: Any, kind: ids.Kind) -> tuple[pa.Array, dict[ids.Id, Any]]:
    """Ids of the stored kind. A value that names no such id gets a stand-in, which the returned
    mapping leads back from. A missing value stays null."""
    values = pd.Series(values)
    if kind == "integer" and values.dtype == np.int64:
        return pa.array(values), {}
    codes, distinct = pd.factorize(values)
    converted, strangers = [], {}
    for number, value in enumerate(distinct.tolist()):
        found = ids.convert(value, kind)
        if found is None:
            found = ids.stranger(kind, number)
            strangers[found] = value
        converted.append(found)
    array = pa.array(converted, pa.int64() if kind == "integer" else pa.string())
    return array.take(pa.array(codes, mask=codes < 0)), strangers


def staged(job: Job, scorer: Scorer, rows: pa.Table) -> Source:
    """Rows in a scratch table, with their id columns in the stored types."""
    types = {column: ids.SQL_TYPES[kind] for column, kind in scorer.ids.items()}
    return job.source(f"({job.engine.typed(job.stage(rows).sql, types)})")


def looked_up(options: ListOptions, job: Job, scorer: Scorer) -> ListOptions:
    """The options of a job's lists. Pairs from a DataFrame or a file go into scratch tables."""

    def table(pairs: pd.DataFrame) -> Source:
        columns = {name: id_column(pairs[name], kind)[0] for name, kind in scorer.ids.items()}
        return staged(job, scorer, pa.table(columns))

    return options.looked_up(Lookup(job.home, scorer, scorer.data, table))
