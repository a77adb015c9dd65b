"""Reading and writing Parquet files."""

import os
import shutil
from pathlib import Path

from recsql.engines.interface.queries import Queries, reported, unique
from recsql.errors import RecsqlError


class ParquetFiles(Queries):
    def write_parquet(self, sql: str, path: str) -> None:
        import pyarrow.parquet as pq

        pq.write_table(self.arrow(sql), path)

    def parquet_table(self, path: str) -> str:
        """What to write after `from` to read a Parquet file."""
        return f"parquet.{self.dialect.quote(str(_absolute(path)))}"

    def parquet_columns(self, path: str) -> list[str] | None:
        """The file's columns: None if it does not exist yet, and [] if it is not Parquet."""
        import pyarrow.dataset

        file = _absolute(path)
        if not file.parent.is_dir():
            raise RecsqlError(f"Cannot write {file}: its folder does not exist.")
        if not (file.exists() and file.stat().st_size):
            return None
        try:
            return list(pyarrow.dataset.dataset(file).schema.names)
        except (OSError, ValueError):
            return []

    def replace_parquet(self, sql: str, path: str) -> None:
        """Write under another name first, so that readers find the old rows or the new."""
        file = _absolute(path)
        draft = file.with_name(unique(".recsql") + ".parquet")
        with reported(OSError):
            try:
                self.write_parquet(sql, str(draft))
                if draft.is_dir() and (file / "_SUCCESS").exists():  # a cluster writes a folder
                    shutil.rmtree(file)
                os.replace(draft, file)  # noqa: PTH105
            finally:
                if draft.is_dir():
                    shutil.rmtree(draft)
                draft.unlink(missing_ok=True)


def _absolute(path: str) -> Path:
    return Path(path).expanduser().absolute()
