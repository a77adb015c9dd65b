"""Turn the comments of sql/ into ones for an export, whose reader has none of those files."""

import re
import textwrap
from collections.abc import Mapping

from recsql.export.formatting import WIDTH
from recsql.plans import layout

_FILE = r"(?:[\w.]+/)*(\w+)\.(?:sql|py)\b"
_ABOUT_RECSQL = re.compile(rf"{_FILE}|\w/(?:\s|$)|this name stands|Sum over pairs")


def for_export(comment: str, values: Mapping[str, object]) -> str:
    """Without what it says about other files, and with the value of each setting that it names.
    A line holds a paragraph, or else is indented, as a formula is."""

    def value(setting: re.Match[str]) -> str:
        found = values.get(setting[1])
        return f"{setting[1]} ({found:g})" if isinstance(found, int | float) else setting[1]

    comment = re.sub(rf"\s*\([^()]*{_FILE}[^()]*\)", "", comment)
    comment = re.sub(r"(?<!\w):(\w+)", value, comment)
    lines: list[str] = []
    for paragraph in re.split(r"\n\n|\n(?=\w+ {2,}\w)", comment):
        sentences = re.split(r"(?<=\.) (?=[A-Za-z])", paragraph.replace("\n", " "))
        if not lines:  # The first sentence says what the step holds, so it has to stay.
            sentences[0] = re.sub(rf", which {_FILE}[^.]*", "", sentences[0])
            sentences[0] = re.sub(_FILE, r"\1", sentences[0])
        lines.append(" ".join(each for each in sentences if not _ABOUT_RECSQL.search(each)))
    return "\n".join(filter(None, lines))


def first_sentence(text: str) -> str:
    sentence = re.split(r"(?<=\.) (?=[A-Z])|\n", text)[0]
    return re.sub(r":$", ".", sentence)


def written(text: str, indent: str = "") -> str:
    """As lines of a SQL comment."""
    width = WIDTH - len(f"{indent}-- ")
    lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, width)]
    return textwrap.indent(layout.comment("\n".join(lines)), indent)
