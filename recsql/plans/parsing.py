"""Parse a file of sql/ into its SELECTs, and translate those for a dialect.

Settings and inputs become marker names, which survive translation. The text is edited at the
positions that the parser reports, so on DuckDB it keeps its author's layout.
"""

import re
import textwrap
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from recsql.errors import RecsqlError
from recsql.plans import shapes
from recsql.plans.syntax import SETTING, Bytewise, Input, Select, Setting

_PAIR_SUM_MARK = re.compile(r"^\s*--\s*sum over pairs\.?\s*$", re.IGNORECASE | re.MULTILINE)
_MARKERS = re.compile(
    rf"recsql_input_(\d+) (?:as|AS) [`\"]?\w+[`\"]?|{SETTING}(\w+)| recsql_bytewise_(\w+)"
)
_NOT_PLAIN = (exp.Join, exp.Group, exp.Window, exp.AggFunc, exp.Distinct, exp.Union, exp.Exists)

Function = Callable[[str], tuple[str, str] | None]
"""Gives the text of a file in sql/functions/ and the dialect that it is written in."""


class _Part(NamedTuple):
    """A CTE, or under the name "" the rest of the statement. `lead` is the text above its SQL."""

    name: str
    comment: str
    lead: str
    source: str


def selects(text: str, written: str, dialect: str, function: Function) -> dict[str, Select]:
    """Each CTE by its name, and the rest of the statement under ""."""
    text = _with_marked_settings(text, written)
    found = {part.name: _select(part, written, dialect, function) for part in _split(text, written)}
    if len(_PAIR_SUM_MARK.findall(text)) > sum(select.is_pair_sum for select in found.values()):
        raise RecsqlError(
            "The comment `-- Sum over pairs.` must stand right above the word `select` of a CTE, "
            f"or of the file's last SELECT, and in this SQL it does not:\n{text}"
        )
    return found


def _edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    for first, last, new in sorted(edits, reverse=True):
        text = text[:first] + new + text[last + 1 :]
    return text


def _with_marked_settings(text: str, dialect: str) -> str:
    pairs = pairwise(sqlglot.tokenize(text, dialect))
    return _edited(
        text,
        [
            (colon.start, colon.end, SETTING)
            for colon, word in pairs
            if colon.token_type is TokenType.COLON and word.start == colon.end + 1
        ],
    )


def _bracketed(tokens: list[Token], opening: int) -> list[int]:
    """The places of a parenthesis, of the commas directly in it, and of its end."""
    places, depth = [opening], 0
    for place, token in enumerate(tokens[opening:], opening):
        depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(token.token_type, 0)
        if depth == 0:
            return [*places, place]
        if depth == 1 and token.token_type is TokenType.COMMA:
            places.append(place)
    raise ValueError("A parenthesis is not closed.")


def _comment(gap: str) -> str:
    """The comment in the text between two tokens."""
    return "\n".join(line.partition("--")[2].strip() for line in gap.splitlines() if "--" in line)


def _split(text: str, dialect: str) -> list[_Part]:
    """The file's header is the comment of the final SELECT, which it describes. Each part ends
    with its last token, since a comment after that would hide whatever is written next."""
    tokens, tree = sqlglot.tokenize(text, dialect), sqlglot.parse_one(text, dialect)
    starts = [token.start for token in tokens]
    found, end = [], -1
    for cte in tree.ctes if isinstance(tree, exp.Query) else ():
        name = starts.index(cte.args["alias"].this.meta["start"])
        opening = next(p for p in range(name, len(tokens)) if tokens[p].text == "(")
        end = _bracketed(tokens, opening)[-1]
        inside = text[tokens[opening].end + 1 : tokens[end - 1].end + 1]
        lead = starts[opening + 1] - starts[opening] - 1
        indent = " " * (tokens[opening + 1].col - len(tokens[opening + 1].text))
        source = textwrap.dedent(indent + inside[lead:]).strip()
        found.append(_Part(cte.alias, _comment(inside[:lead]), inside[:lead], source))
    above = text[tokens[end].end + 1 if found else 0 : starts[end + 1]]
    rest = text[starts[end + 1] : tokens[-1].end + 1]
    return [*found, _Part("", _comment(text[: starts[0]]), above, rest)]


def _select(part: _Part, written: str, dialect: str, function: Function) -> Select:
    source = part.source
    tree = sqlglot.parse_one(source, written)
    own = {cte.alias for cte in tree.find_all(exp.CTE)}
    tables = [
        table
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier) and not table.db and not table.this.quoted
        if table.name not in own and not table.name.startswith(SETTING)
    ]
    tables.sort(key=lambda table: table.this.meta["start"])
    inputs = tuple(Input(table.name, table.alias_or_name) for table in tables)
    marked = _edited(
        source,
        [
            (
                table.this.meta["start"],
                (table.args["alias"] if table.alias else table).this.meta["end"],
                f"recsql_input_{number} as {table.alias_or_name}",
            )
            for number, table in enumerate(tables)
        ],
    )
    first, *rest = _MARKERS.split(_pasted(_translated(marked, written, dialect), dialect, function))
    pieces: list[str | Input | Setting | Bytewise] = [first]
    for number, setting, column, after in zip(*[iter(rest)] * 4, strict=True):
        marker = inputs[int(number)] if number else Setting(setting) if setting else None
        pieces += [marker or Bytewise(column), after]
    plain = not tree.find(*_NOT_PLAIN)
    return Select(
        comment=part.comment,
        source=source,
        inputs=inputs,
        pieces=tuple(pieces),
        plain=plain,
        row_by_row=plain and len(inputs) == 1 and not tree.find(exp.Where, exp.Limit),
        is_pair_sum=bool(_PAIR_SUM_MARK.search(part.lead)),
        top=shapes.top(tree),
        pair_filter=shapes.pair_filter(tree),
    )


def _translated(text: str, written: str, dialect: str) -> str:
    if written == dialect:
        return text
    tree = sqlglot.parse_one(text, written)
    for qualify in tree.find_all(exp.Qualify):
        # sqlglot would take a setting for a column, and select it in the subquery that it writes.
        for setting in [c for c in qualify.find_all(exp.Column) if c.name.startswith(SETTING)]:
            setting.replace(exp.var(setting.name))
    if dialect == "snowflake":
        _divide_doubles(tree)
    return tree.sql(
        dialect,
        pretty=True,
        normalize_functions="lower",
        unsupported_level=sqlglot.ErrorLevel.RAISE,
    )


def _divide_doubles(tree: exp.Expr) -> None:
    """On Snowflake a quotient or a mean of integers keeps only six decimals."""
    for node in list(tree.find_all(exp.Div, exp.Avg)):
        node.set("this", exp.cast(node.this, "double", copy=False))


def _pasted(text: str, dialect: str, function: Function) -> str:
    """With the expressions of sql/functions/ in place of their calls."""
    tokens = sqlglot.tokenize(text, dialect)
    for place, (name, opening) in enumerate(pairwise(tokens)):
        called = name.text if opening.token_type is TokenType.L_PAREN else ""
        if not (body := function(called)) and called != "bytewise":
            continue
        marks = [tokens[at] for at in _bracketed(tokens, place + 1)]
        arguments = [text[a.end + 1 : b.start].strip() for a, b in pairwise(marks)]
        if body:
            filled = _filled(*body, dialect, arguments)
        else:
            filled = f"{arguments[0]} recsql_bytewise_{arguments[0].rpartition('.')[2]}"
        return _pasted(_edited(text, [(name.start, marks[-1].end, filled)]), dialect, function)
    return text


def _filled(body: str, written: str, dialect: str, arguments: list[str]) -> str:
    """Arguments fill a function's settings in order of appearance, or all go into `:columns`."""
    source = _split(_with_marked_settings(body, written), written)[-1].source
    names = dict.fromkeys(re.findall(rf"{SETTING}\w+", source))
    given = dict(zip(names, arguments, strict=False)) | {f"{SETTING}columns": ", ".join(arguments)}
    expression = " ".join(_translated(source, written, dialect).split()[1:])
    return re.sub(rf"{SETTING}\w+", lambda name: given.get(name[0], name[0]), expression)
