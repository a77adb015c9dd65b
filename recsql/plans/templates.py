"""The files in sql/, read and translated for an engine.

A file is one DuckDB SELECT. It names its inputs after `from` and `join`, its settings as
`:name`, and may call the expressions in sql/functions/. `name.postgres.sql` replaces
`name.sql` on that engine and is not translated.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from recsql.errors import RecsqlError
from recsql.plans.dialects import DUCKDB, Dialect

_SETTING = r"(?<![:\w']):(\w+)"
_TOKEN = re.compile(rf"(?i)\b(from|join)(\s+)(\w+)\b(?![.(])(\s+as\s+\w+)?|{_SETTING}")
_TWO_KEYS = re.compile(r"grade\(([\w.]+)\) desc, bytewise\(([\w.]+)\)")
_ONE_KEY = r"best_first_key(\2, \1) desc"


def resource(name: str) -> Path:
    """`sql` or `migrations`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


@cache
def files() -> dict[str, Path]:
    return {path.stem: path for path in resource("sql").glob("*/*.sql")}


@dataclass(frozen=True)
class Input:
    name: str
    alias: str


@dataclass(frozen=True)
class Setting:
    name: str


Part = str | Input | Setting


@cache
def _source(file: str) -> str:
    """A file's text. Plumbing too small for a file passes its SELECT in place of a name."""
    return file if file.startswith("select ") else files()[file].read_text(encoding="utf-8")


def header(file: str) -> str:
    """The comment at the top of a file, as plain lines."""
    return "\n".join(re.findall(r"(?m)^-- (.*)", _source(file)))


def _body(file: str) -> str:
    return re.sub(r"(?m)^\s*--.*\n", "", _source(file)).strip()


@cache
def inputs(file: str) -> tuple[str, ...]:
    """The relations that a file reads, once per mention."""
    body = _body(file)
    own = set(re.findall(r"(\w+) as \(", body))
    return tuple(m[3] for m in _TOKEN.finditer(body) if m[3] and m[3] not in own)


@cache
def _translated(file: str, dialect: Dialect) -> str:
    if f"{file}.{dialect.family}" in files():
        return _body(f"{file}.{dialect.family}")
    if dialect is DUCKDB:
        return _body(file)
    if "-- DuckDB only" in _source(file):
        raise RecsqlError(f"The {file} step has no {dialect.name} version.")
    import sqlglot

    (translated,) = sqlglot.transpile(
        re.sub(_SETTING, r"recsql_setting_\1", _body(file)),
        read="duckdb",
        write=dialect.name,
        pretty=True,
        normalize_functions="lower",
        unsupported_level=sqlglot.ErrorLevel.RAISE,
    )
    return translated.replace("recsql_setting_", ":")


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """The arguments of the call whose parenthesis ends at `start`, and where the call ends."""
    found, depth = [], 0
    for index in range(start, len(text)):
        depth += {"(": 1, ")": -1}.get(text[index], 0)
        if depth < 0 or (depth == 0 and text[index] == ","):
            found.append(text[start:index].strip())
            start = index + 1
        if depth < 0:
            break
    return found, start


@cache
def _calls() -> re.Pattern[str]:
    names = [name for name, path in files().items() if path.parent.name == "functions"]
    return re.compile(rf"\b({'|'.join(name for name in names if '.' not in name)})\(")


def _expanded(text: str, dialect: Dialect) -> str:
    """Paste in sql/functions/. Arguments fill a function's `:names` in order of appearance."""
    while call := _calls().search(text):
        arguments, end = _arguments(text, call.end())
        body = " ".join(_translated(call[1], dialect).split()[1:])
        names = list(dict.fromkeys(re.findall(_SETTING, body)))
        given = {"columns": ", ".join(arguments)} | dict(
            zip([name for name in names if name != "columns"], arguments, strict=False)
        )
        pieces = re.split(_SETTING, body)
        pieces[1::2] = [given.get(name, f":{name}") for name in pieces[1::2]]
        text = text[: call.start()] + "".join(pieces) + text[end:]
    return text


@cache
def parts(file: str, dialect: Dialect, not_text: frozenset[str], packed: bool) -> tuple[Part, ...]:
    """A file for an engine, cut at its inputs and settings.

    `bytewise(column)` orders text by its bytes; `not_text` names the id columns that are not text.
    With `packed`, ids are codes, and an order by grade and id uses one key.
    """

    def bytewise(call: re.Match[str]) -> str:
        return call[1] + ("" if call[1].split(".")[-1] in not_text else dialect.byte_order)

    text = _translated(file, dialect)
    if packed:
        text = _TWO_KEYS.sub(_ONE_KEY, text)
    text = _expanded(re.sub(r"bytewise\(([\w.]+)\)", bytewise, text), dialect)
    found: list[Part] = []
    position = 0
    for token in _TOKEN.finditer(text):
        if token[5]:
            found += [text[position : token.start()], Setting(token[5])]
        elif token[3] in inputs(file):
            alias = token[4] or f" as {token[3]}"
            found += [text[position : token.start(3)], Input(token[3], alias)]
        else:
            continue
        position = token.end()
    return (*found, text[position:])
