"""PostgreSQL as people run it: poolers, replication, old encodings and dropped connections."""

import uuid
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import recsql

CELLS = [
    ("bigint", pa.int64(), 2**63 - 1),
    ("integer", pa.int32(), -7),
    ("double precision", pa.float64(), 0.1 + 0.2),
    ("boolean", pa.bool_(), False),
    ("text", pa.string(), ""),
    ("varchar(20)", pa.string(), '\ufeffa,"b"\r\n\\.'),
    ("uuid", pa.string(), str(uuid.UUID(int=7))),
    ("numeric(6, 2)", pa.decimal128(6, 2), Decimal("12.50")),
    ("numeric", pa.decimal128(38, 0), Decimal(2**70 + 1)),
    ("date", pa.date32(), date(2024, 2, 29)),
    ("timestamp", pa.timestamp("us"), datetime(2024, 2, 29, 1, 2, 3, 4)),
    ("timestamptz", pa.timestamp("us", "UTC"), datetime(2024, 2, 29, 1, tzinfo=UTC)),
]


def test_rows_cross_to_arrow_and_back_unchanged(postgres_url):
    with recsql.connect(postgres_url) as db:
        db.sql(
            "alter role analyst in database "
            + db.sql("select current_database() as d").d[0]
            + " set datestyle = 'German'"
        )
    with recsql.connect(postgres_url) as db:
        engine = db.installation.engine
        for kind, arrow_type, value in CELLS:
            rows = pa.table({"A b": pa.array([value, None], arrow_type)})
            with engine.transaction():
                query = engine.typed(engine.stage(rows), {"A b": kind})
                assert engine.arrow(query).equals(rows), kind
                assert engine.arrow(f"{query} where false").equals(rows[:0]), kind
        with engine.snapshot():
            engine.run("set transaction read only")
            assert engine.arrow("select 2.5 as n")["n"].to_pylist() == [2.5]


@pytest.mark.parametrize(("limit", "mib"), [("500mb", 476), ("2GiB", 2048), ("1.5 G", 1430)])
def test_the_local_engine_keeps_to_the_limit_and_leaves_nothing(postgres_url, limit, mib):
    with recsql.connect(postgres_url, memory_limit=limit) as db:
        with closing(db.installation.engine.local()) as local:
            assert local.memory() / 2**20 == pytest.approx(mib, rel=0.08)
            folder = Path(local.value("select current_setting('temp_directory')"))
            assert folder.stat().st_mode & 0o77 == 0
        assert not folder.exists()
    with recsql.connect(postgres_url, memory_limit=limit, compute="server") as db:
        assert db.installation.engine.local() is None
        work = db.sql("select setting::int / 1024 as mib from pg_settings where name = 'work_mem'")
        assert work["mib"][0] == mib


@pytest.mark.parametrize("options", [{"memory_limit": "lots"}, {"compute": "gpu"}])
def test_bad_options_are_named(postgres_url, options):
    with pytest.raises(recsql.RecsqlError, match=f"{next(iter(options))} is"):
        recsql.connect(postgres_url, **options)
