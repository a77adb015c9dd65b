"""Every example in the docs gives what it shows, and they name every command and setting."""

import ast
import importlib.util
import re
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest

from recsql.cli import COMMANDS
from recsql.cli.demo import SAMPLE
from recsql.models import ALGORITHMS
from tests.support import missing, run_cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_python(block, names):
    """A table must have rows, and a value must start like the `# →` comment after it."""
    for statement in ast.parse(block).body:
        if not isinstance(statement, ast.Expr):
            exec(ast.unparse(statement), names)
            continue
        value = eval(ast.unparse(statement), names)
        source = ast.unparse(statement)
        assert "create " in source or not getattr(value, "empty", False), source
        shown = block.splitlines()[statement.end_lineno - 1].partition("# → ")[2]
        assert repr(value).startswith(shown.removesuffix("…"))


def run_sql(block):
    with duckdb.connect("shop.duckdb") as client:
        for statement in client.extract_statements(block):
            rows = client.execute(statement.query).fetchall()
            assert rows or statement.type.name != "SELECT", statement.query


def run_console(block):
    """A table must have rows, and the words that are shown under a command must come in order."""
    for line, shown in re.findall(
        r"(?m)^\$ recsql (.*)\n((?:[^$].*\n)*)", block.replace("\\\n", " ")
    ):
        result = run_cli(*shlex.split(line, comments=True))
        assert not re.fullmatch(r"\w+(,\w+)+\n|\[\]\n", result.stdout), line
        words = iter(re.findall(r"[\w.-]+", result.output))
        for word in re.findall(r"[\w.-]+", shown):
            assert any(found.startswith(word) for found in words), (line, word)


@pytest.fixture(scope="module")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "shop.duckdb"
    run_cli("demo", path)
    return path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, demo_file, tmp_path, monkeypatch):
    if "from implicit" in page.read_text() and not importlib.util.find_spec("implicit"):
        missing("this page's examples need implicit, from the dev extra")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    names = {}
    blocks = re.findall(r"(?ms)^```(python|console|sql)\n(.*?)^```", page.read_text())
    if blocks:
        shutil.copy(demo_file, "shop.duckdb")
    for language, block in blocks:
        if language == "python":
            run_python(block, names)
            continue
        if "db" in names:
            names["db"].close()
        (run_sql if language == "sql" else run_console)(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text())
        assert not anchor or anchor in [
            re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
        ]


def test_every_command_is_documented():
    text = (ROOT / "docs" / "command-line.md").read_text()
    assert [name for name in COMMANDS if f"`recsql {name}" not in text] == []


def test_every_setting_is_documented_with_its_default():
    rows = (ROOT / "docs" / "models.md").read_text().split("## Settings")[1].splitlines()
    for algorithm in ALGORITHMS.values():
        own = " ".join(row for row in rows if f"`{algorithm.name}`" in row.partition(" | ")[0])
        for name, setting in algorithm.settings.items():
            default = "none" if setting.default is None else str(setting.default).removesuffix(".0")
            default = ",".join(setting.default) if isinstance(setting.default, list) else default
            assert f"| `{name}` | {default} |" in own, (algorithm.name, name)
