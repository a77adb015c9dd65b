"""What an exported model costs on PostgreSQL, for the top of docs/warehouses.md."""

import secrets
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import recsql
from benchmarks import datasets
from benchmarks.harness import duration, heading, row, timed
from recsql import export

_COLUMNS = {"implicit": True, "rating": "units", "time": "bought_at", "basket": "invoice"}


def _retail() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The order lines of online-retail from August 2011, and the products."""
    lines = pd.read_parquet(datasets.folder() / "online-retail/orders.parquet")
    names = {"CustomerID": "user_id", "StockCode": "item_id", "Quantity": "units"}
    names |= {"InvoiceDate": "bought_at", "InvoiceNo": "invoice", "Description": "title"}
    lines = lines[lines["InvoiceDate"] >= "2011-08-01"][list(names)].rename(columns=names)
    products = lines[["item_id", "title"]].dropna().drop_duplicates("item_id")
    return lines.drop(columns="title").astype({"user_id": "Int64"}), products


def create_shop(connection: Any, schema: str) -> None:
    columns = {
        "lines": "user_id bigint, item_id text, units int, bought_at timestamp, invoice text",
        "products": "item_id text, title text",
    }
    connection.execute(f"create schema {schema}")
    for (name, types), rows in zip(columns.items(), _retail(), strict=True):
        connection.execute(f"create table {schema}.{name} ({types})")
        with connection.cursor().copy(f"copy {schema}.{name} from stdin (format csv)") as copy:
            copy.write(rows.to_csv(index=False, header=False))
        connection.execute(f"analyze {schema}.{name}")


def exported(folder: Path, options: Namespace) -> None:
    """An exported `auto` on PostgreSQL, against recsql's own job on the same table."""
    if not options.postgres:
        return
    import psycopg

    schema = f"benchmark_{secrets.token_hex(4)}"
    source: dict[str, Any] = {"table": f"{schema}.lines", "items": f"{schema}.products", **_COLUMNS}
    with psycopg.connect(options.postgres, autocommit=True) as connection:
        create_shop(connection, schema)
        try:
            with recsql.connect(options.postgres, schema=schema) as db:
                db.use(**source)
                local, _ = timed(lambda: db.model("auto").fit().rank_all(into="lists"))
                heading("`auto` on PostgreSQL", "Time", "Times the job's", "Lines of a package")
                row(["recsql's job: fit and lists", duration(local), 1, ""])
                for label, fitted in {"built-in weights": None, "`weights_from`": db}.items():
                    given: dict[str, Any] = {"dialect": "postgres", "weights_from": fitted}
                    text = export.script(**source, **given, schema=schema)
                    seconds, _ = timed(partial(connection.execute, text.encode()))
                    files = export.dbt(folder, **source, **given).rglob("*.*")
                    n_lines = sum(len(file.read_bytes().splitlines()) for file in files)
                    row([f"Script, {label}", duration(seconds), f"{seconds / local:.1f}", n_lines])
        finally:
            connection.execute(f"rollback; drop schema {schema} cascade")
