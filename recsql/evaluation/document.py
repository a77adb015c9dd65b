"""What the reports share. A report is one HTML page that needs no script and no other file."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from recsql.errors import RecsqlError
from recsql.evaluation.metrics import Metric, Row
from recsql.evaluation.plots import Point, dot_plot


def destination(report: object) -> Path:
    """Check a report's path before the work is done. It must end in .html, so that a slip cannot
    overwrite a file of data."""
    path = Path(report).expanduser() if isinstance(report, str | os.PathLike) else None
    if path is None or path.suffix.lower() not in (".html", ".htm"):
        raise RecsqlError(f"report is the path of an .html file, not {str(report)!r}.")
    if not path.absolute().parent.is_dir():
        raise RecsqlError(f"Cannot write {path}: its folder does not exist.")
    return path


def write(path: Path, title: str, lead: str, sections: Iterable[str]) -> None:
    """`title` and `lead` are plain text, and `sections` are HTML."""
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    body = [f'<h1>{escape(title)}</h1><p class="lead">{escape(lead)}</p>', *sections]
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>\n{style}</style></head>\n"
        "<body><main>\n" + "\n".join(body) + "\n</main></body></html>\n"
    )
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise RecsqlError(f"Cannot write {path}: {error.strerror}.") from None


def figure(metric: Metric, rows: Sequence[Row], rival: str) -> str:
    """A plot of one metric for the models that have it. The rival's dot is grey."""
    points = [
        Point(
            row["model"],
            row[metric.column],
            *metric.ends(row),
            metric.number(row),
            row["model"] == rival,
        )
        for row in rows
        if not math.isnan(row[metric.column])
    ]
    if not points:
        return ""
    plot = dot_plot(metric.name, points, percent=metric.is_share, mark_zero=metric.is_gain)
    caption = f"<b>{escape(metric.name)}</b> <small>{escape(metric.meaning)}</small>"
    return f"<figure><figcaption>{caption}</figcaption>{plot}</figure>"


def table(metrics: Sequence[Metric], rows: Sequence[Row]) -> str:
    """A row per model and a column per metric, with each interval under its number."""

    def line(row: Row) -> str:
        cells = (f"<td>{m.number(row)}<small>{m.interval(row)}</small></td>" for m in metrics)
        return f"<tr><th>{escape(row['model'])}</th>{''.join(cells)}</tr>"

    head = "".join(f"<th>{escape(metric.name)}</th>" for metric in metrics)
    return (
        f'<div class="scroll"><table><thead><tr><th>Model</th>{head}</tr></thead>'
        f"<tbody>{''.join(map(line, rows))}</tbody></table></div>"
    )


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def terms(meanings: Mapping[str, str]) -> str:
    entries = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in meanings.items())
    return f"<dl>{''.join(entries)}</dl>"
