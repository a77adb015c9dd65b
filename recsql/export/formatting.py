"""Lay out generated SQL for a reviewer: a clause to a line, wrapped at a fixed width."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

WIDTH = 120
INDENT = "    "
JINJA = "\0"
"""Stands on both sides of a Jinja expression of ours. No user's text can hold it."""

# Whether a backslash escapes a quote depends on the dialect.
_PLAIN_QUOTES = r"""E'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*" """
_ESCAPED_QUOTES = r"""r'[^']*'|'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*" """
_BACKTICKS = r"`(?:[^`]|``)*`"
_ESCAPED_BACKTICKS = r"`(?:[^`\\]|\\.)*`"
_TOKEN = r"""
    (?P<gap>(?:\s|--[^\n]*|/\*.*?\*/)*)
    (?P<text>{quotes}|{backticks}|\x00[^\x00]*\x00|[\w.]+|[-+*/<>=!|%~:]+|\S|$)
"""
_JOIN_KINDS = {"inner", "left", "right", "full", "cross"}
_CLAUSES = {"select", "from", "where", "group", "having", "qualify", "order", "limit"}
# Where a line may break, from the best place to the worst. A break goes before these words, and
# after a comma.
_BREAKS = (
    {","},
    {"on", "when", "else", "order", "rows"},
    {"or"},
    {"and", "then"},
    {"+", "-", "||"},
    {"*", "/"},
)


@dataclass
class _Token:
    """A word, or an opening `(` or `case` with the tokens inside it and the one that closes it."""

    text: str
    is_spaced: bool
    inside: list["_Token"] = field(default_factory=list)
    closing: str = ""

    def __str__(self) -> str:
        if not self.closing:
            return self.text
        space = " " if self.text == "case" else ""
        return space.join([self.text, _flat(self.inside), self.closing])


def formatted(sql: str, dialect: str, indent: str = "") -> str:
    """The same query without its comments. Quoted text stays as it is."""
    tokens = _nested(_tokens(sql, dialect))
    return "\n".join(_lines(tokens, indent))


def _tokens(sql: str, dialect: str) -> Iterator[_Token]:
    pattern = _TOKEN.format(
        quotes=_PLAIN_QUOTES if dialect in ("duckdb", "postgres") else _ESCAPED_QUOTES,
        backticks=_ESCAPED_BACKTICKS if dialect == "bigquery" else _BACKTICKS,
    )
    for found in re.finditer(pattern, sql, re.VERBOSE | re.DOTALL):
        if text := found["text"]:
            is_keyword = re.fullmatch(r"[A-Z][A-Z\d_]*", text)
            yield _Token(text.lower() if is_keyword else text, bool(found["gap"]))


def _nested(tokens: Iterator[_Token], closing: str = "") -> list[_Token]:
    found = []
    for token in tokens:
        if token.text == closing:
            break
        if token.text in ("(", "case"):
            token.closing = ")" if token.text == "(" else "end"
            token.inside = _nested(tokens, token.closing)
        found.append(token)
        # sqlglot writes `x is not null` in another way, which reads worse.
        if [each.text for each in (*found[-4:-3], *found[-2:])] == ["not", "is", "null"]:
            negation, value, verb, null = found[-4:]
            value.is_spaced, negation.is_spaced = negation.is_spaced, True
            found[-4:] = [value, verb, negation, null]
    return found


def _flat(tokens: Sequence[_Token]) -> str:
    texts = [f" {token}" if token.is_spaced else str(token) for token in tokens]
    return "".join(texts).removeprefix(" ")


def _clauses(tokens: Sequence[_Token]) -> list[list[_Token]]:
    clauses: list[list[_Token]] = []
    for place, token in enumerate(tokens):
        is_call = place + 1 < len(tokens) and not tokens[place + 1].is_spaced
        if not clauses or (token.text in _CLAUSES | _JOIN_KINDS and not is_call):
            clauses.append([])
        clauses[-1].append(token)
    return clauses


def _pieces(tokens: Sequence[_Token], breaks: set[str]) -> list[list[_Token]]:
    pieces: list[list[_Token]] = [[tokens[0]]]
    for token in tokens[1:]:
        last = pieces[-1][-1].text
        if last == "," if "," in breaks else (token.text in breaks and token.is_spaced):
            pieces.append([])
        pieces[-1].append(token)
    return pieces


def _lines(tokens: Sequence[_Token], indent: str, later: str | None = None) -> list[str]:
    """`indent` goes before the first line, and `later` before the pieces that follow it."""
    if len(line := indent + _flat(tokens)) <= WIDTH or not tokens:
        return [line]
    if len(branches := _pieces(tokens, {"union"})) > 1:
        return [line for branch in branches for line in _lines(branch, indent)]
    if tokens[0].text in ("select", "with", "union") and len(clauses := _clauses(tokens)) > 1:
        return [line for clause in clauses for line in _lines(clause, indent)]
    for breaks in _BREAKS:
        if len(pieces := _pieces(tokens, breaks)) > 1:
            return _filled(pieces, indent, indent + INDENT if later is None else later)
    return _opened(tokens, indent)


def _filled(pieces: Sequence[list[_Token]], indent: str, later: str) -> list[str]:
    """As many pieces to a line as fit. Each branch of a `case` starts a line."""
    lines = _lines(pieces[0], indent)
    has_room = len(lines) == 1
    for piece in pieces[1:]:
        longer = f"{lines[-1]} {_flat(piece)}"
        if has_room and len(longer) <= WIDTH and piece[0].text not in ("when", "else"):
            lines[-1] = longer
        else:
            lines += (own := _lines(piece, later))
            has_room = len(own) == 1
    return lines


def _opened(tokens: Sequence[_Token], indent: str) -> list[str]:
    """Give the inside of the longest bracket lines of its own."""
    place = max(range(len(tokens)), key=lambda each: len(_flat(tokens[each].inside)))
    bracket = tokens[place]
    if not bracket.inside:
        return [indent + _flat(tokens)]
    return [
        *_lines([*tokens[:place], _Token(bracket.text, bracket.is_spaced)], indent),
        *_lines(bracket.inside, indent + INDENT, indent + INDENT),
        *_lines([_Token(bracket.closing, False), *tokens[place + 1 :]], indent),
    ]
