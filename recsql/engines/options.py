"""How the caller wants a database opened."""

import inspect
import re
from dataclasses import dataclass

from recsql.engines.base import Tracer
from recsql.errors import RecsqlError

_SIZE = re.compile(r"(?i)\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?|b|bytes?)\s*")
_LEAST_MEMORY = 1_000_000


@dataclass(frozen=True)
class Options:
    schema: str | None
    read_only: bool
    memory_limit: str | None
    compute: str
    tracer: Tracer | None = None

    def __post_init__(self) -> None:
        if self.compute not in ("local", "server"):
            raise RecsqlError(f'compute is "local" or "server", not {self.compute!r}.')
        if not (self.tracer is None or _takes_two_arguments(self.tracer)):
            raise RecsqlError(
                f"tracer is a function of a statement and its seconds, not {self.tracer!r}."
            )


def _takes_two_arguments(function: Tracer) -> bool:
    try:
        inspect.signature(function).bind("select 1", 0.0)
    except TypeError:
        return False
    except ValueError:  # Some built-in functions do not declare their parameters.
        return True
    return True


def in_bytes(size: object) -> int:
    """As DuckDB counts: a GB is 1000 MB, and a GiB is 1024 MiB."""
    if found := _SIZE.fullmatch(str(size)):
        power = " kmgt".index((found[2] or " ").lower())
        if (count := int(float(found[1]) * (1024 if found[3] else 1000) ** power)) >= _LEAST_MEMORY:
            return count
    raise RecsqlError(f'memory_limit is a size from 1MB up, such as "2GB", not {size!r}.')
