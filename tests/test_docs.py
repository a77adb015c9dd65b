"""Every example in the README and docs runs, and the docs name every command and setting."""

import re
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest

from recsql.cli import COMMANDS
from recsql.cli.demo import SAMPLE
from recsql.models import ALGORITHMS
from recsql.plans import templates
from tests.support import run_cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    run_cli("demo", "shop.duckdb")
    names = {}
    for language, block in re.findall(
        r"(?ms)^```(python|console|sql)\n(.*?)^```", page.read_text()
    ):
        if language == "python":
            exec(block, names)
            continue
        if "db" in names:
            names["db"].close()
        if language == "sql":
            with duckdb.connect("shop.duckdb") as client:
                client.execute(block).fetchall()
        for line in re.findall(r"(?m)^\$ recsql (.*)", block.replace("\\\n", " ")):
            run_cli(*shlex.split(line, comments=True))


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
            assert f"| `{name}` | {default} |" in own, (algorithm.name, name)


def test_every_sql_file_has_a_header_and_a_name_of_its_own():
    paths = list((ROOT / "sql").rglob("*.sql"))
    assert len(paths) == len(templates.files())
    assert [path.name for path in paths if not path.read_text().startswith("-- ")] == []
