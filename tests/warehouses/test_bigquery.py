"""The SELECTs of BigQuery scripts, run in `zetasql`, an unofficial build of Google's evaluator."""

import re

import pandas as pd
import pytest

from recsql.export import script
from tests.support import missing, text_id
from tests.warehouses.places import (
    ScriptError,
    assert_lists,
    every_model,
    reference,
    shop,
    shop_events,
)

# Compiling the evaluator takes 20 seconds in each process.
pytestmark = pytest.mark.xdist_group("zetasql")
ROLES = {"time": "at", "basket": "order"}


@pytest.fixture(scope="module")
def run():
    """Gives the rows that a script would publish from the frames `reviews` and `things`."""
    try:
        from zetasql import core, types
    except ImportError:
        missing("BigQuery tests need zetasql")
    from zetasql.core.local_service import local_service_pb2 as messages

    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.reserved_keywords = ["QUALIFY"]  # as on BigQuery
    options = {"language_options": language.to_proto()}
    kinds = {"i": "int64", "f": "double", "O": "string", "M": "timestamp"}

    def cell(value, kind):
        if kind == "timestamp":
            value = {"seconds": value.value // 10**9, "nanos": value.value % 10**9}
        return {} if pd.isna(value) else {f"{kind}_value": value}

    def table_of(frame):
        names = [kinds[dtype.kind] for dtype in frame.dtypes]
        columns = [
            {"name": column, "type": {"type_kind": f"TYPE_{kind.upper()}"}}
            for column, kind in zip(frame, names, strict=True)
        ]
        rows = [{"cell": [*map(cell, row, names)]} for row in frame.itertuples(index=False)]
        return columns, {"table_data": {"row": rows}}

    def evaluate(select, tables):
        """By raw messages, since the package's own classes cannot carry a timestamp."""
        read = {name: t for name, t in tables.items() if re.search(rf"\b{name}\b", select)}
        shapes = [{"name": name, "column": columns} for name, (columns, _) in read.items()]
        request = messages.EvaluateQueryRequest(
            sql=select,
            options=options,
            simple_catalog={"table": shapes, "builtin_function_options": options},
            table_content={name: content for name, (_, content) in read.items()},
        )
        try:
            answer = core.ZetaSqlLocalService.get_instance().wasm_client.call_grpc_func(
                "ZetaSqlLocalService_EvaluateQuery", request, messages.EvaluateQueryResponse
            )
        except core.ServerError as error:
            raise ScriptError(f"{error}\n{select}") from None
        return answer.prepared.columns, {"table_data": answer.content.table_data}

    def run(ratings, items=None, **options):
        tables = {"reviews": table_of(ratings)}
        if items is not None:
            tables["things"], options["items"] = table_of(items), "things"
        text = script("reviews", dialect="bigquery", schema="recs", **options)
        for name, select in re.findall(r"(?s)temp table (\w+) as\n(.*?);\n", text):
            tables[name] = columns, content = evaluate(select, tables)
        rows = [
            [next((value for _, value in c.ListFields()), None) for c in row.cell]
            for row in content["table_data"].row
        ]
        return pd.DataFrame(rows, columns=[column.name for column in columns])

    return run


def test_every_model(run):
    ratings, items = shop()
    found = run(ratings, items, **ROLES, model=list(every_model().items()), n=4)
    db = reference(ratings, items, **ROLES)
    for name, settings in every_model().items():
        assert_lists(found[found["model"] == name], db.model(name, **settings).rank_all(4))


def test_events_guests_and_returns(run):
    events, options, clean = shop_events()
    model = reference(clean, **options).model("cooccurrence")
    picks = {"reasons": True, "exclude_events": ["purchase"]}
    assert_lists(run(events, **options, **picks, model="cooccurrence"), model.rank_all(**picks))
    assert_lists(run(events, **options, similar=True, model="cooccurrence"), model.similar_all())


def test_filters_with_a_cap_on_a_float_column(run):
    ratings, items = shop()
    items["price"] = [None if i % 4 == 3 else i % 4 / 2 for i in items.index]
    filters = {
        "where": "title not like '%no2'",
        "users": [text_id(i) for i in range(1, 9)],
        "exclude": [text_id(4), "o'clock\\"],
        "max_per": ("price", 1),
    }
    expected = reference(ratings, items, time="at").model("popular").rank_all(**filters)
    assert_lists(run(ratings, items, model="popular", time="at", **filters), expected)


def test_checks_pass_clean_rows_and_stop_others(run):
    ratings, options = shop(text=False)[0], {"model": "popular", "duplicates": "error"}
    clean = ratings.drop_duplicates(["user_id", "item_id"])
    assert_lists(run(clean, **options), reference(clean).model("popular").rank_all())
    with pytest.raises(ScriptError, match=r"repeated ratings by user \d"):
        run(ratings, **options)
    with pytest.raises(ScriptError, match=r"^[^\n]*no usable rows"):
        run(ratings[:0], **options)
