"""Runs the examples of the README and of each page under docs/, and checks their links.

A page runs in an empty folder, block by block. A block whose first line is `# NAME.ext` is written
to that file. Other Python blocks run in one namespace. In `sh` blocks, each `optarena` line runs,
and must exit with 0 or as its comment `# exit status N` says. A block marked `no-run` is parsed,
and so is one that starts by making an environment: `.ci/wheel` runs that.
"""

import ast
import glob
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from optarena.cli.main import main
from optarena.execution import local
from optarena.execution.in_process import InProcessExecutor
from optarena.suite import plan_suite

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """The ids that GitHub gives a page's headings."""
    found = tokens(page)
    titles = [found[i + 1].content for i, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(script):
    """The arguments and the expected exit status of each `optarena` command in a shell block."""
    for line in script.replace("\\\n", " ").splitlines():
        status = re.search(r"#.*exit status (\d+)", line)
        for part in line.split(" && "):
            if part.strip().startswith("optarena "):
                yield shlex.split(part, comments=True)[1:], int(status[1]) if status else 0


def parse_command(arguments):
    """Refuse an unknown command or option, without looking at the values."""
    context = click.Context(main)
    command = main
    while isinstance(command, click.Group) and not arguments[0].startswith("-"):
        command, arguments = command.get_command(context, arguments[0]), arguments[1:]
    command.make_parser(click.Context(command)).parse_args(arguments)


def run_command(arguments, status):
    expanded = [path for word in arguments for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    result = CliRunner().invoke(main, expanded, catch_exceptions=False)
    assert result.exit_code == status, f"optarena {shlex.join(arguments)}\n{result.output}"


def run_block(page, block, namespace):
    language, *marks = block.info.split() or [""]
    text, runs = block.content, "no-run" not in marks and " -m venv " not in block.content
    # Blank lines put a traceback's line numbers where they are in the page.
    placed = "\n" * (block.map[0] + 1) + text
    parsers = {"python": ast.parse, "yaml": YAML().load, "toml": tomllib.loads}
    data = parsers.get(language, str)(text)
    if named := re.match(r"# ([\w./-]+\.\w+)(\s|:)", text):
        file = Path(named[1])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        if runs and language == "yaml" and "optimizers" in data:
            return file
    elif language == "python" and runs:
        exec(compile(placed, page, "exec"), namespace)
    elif language in ("sh", "bash", "shell"):
        for arguments, status in commands(text):
            run_command(arguments, status) if runs else parse_command(arguments)
    return None


@pytest.fixture
def no_workers_unless_asked(monkeypatch):
    """Starting workers would be most of the cost."""
    workers = local.LocalWorkers
    monkeypatch.setattr(
        local, "LocalWorkers", lambda n, *rest: workers(n, *rest) if n else InProcessExecutor()
    )


@each_page
def test_examples(page, tmp_path, monkeypatch, no_workers_unless_asked):
    shutil.copytree(ROOT / "suites", tmp_path / "suites")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {"__name__": "__main__"}
    try:
        blocks = [token for token in tokens(page) if token.type == "fence"]
        for suite in {run_block(page, block, namespace) for block in blocks} - {None}:
            assert plan_suite(suite).cells
    finally:  # several pages have a module called `mine`
        for name, module in list(sys.modules.items()):
            if str(tmp_path) in str(vars(module).get("__file__")):
                del sys.modules[name]


@each_page
def test_links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [urlsplit(link) for t in inline if (link := t.attrs.get("href") or t.attrs.get("src"))]
    broken = []
    for link in (link for link in links if not link.scheme):
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            broken.append(link.geturl())
    assert not broken


@each_page
def test_no_placeholder_is_left(page):
    assert not re.findall(r"^[A-Z_]{3,}$", page.read_text("utf-8"), re.MULTILINE)


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


@pytest.mark.parametrize(
    "block",
    [
        "```python\n1 / 0\n```",
        "```sh\noptarena describe nothing\n```",
        "```sh\noptarena --version  # exit status 1\n```",
        "```sh no-run\noptarena run suite.yaml --no-such-option\n```",
    ],
)
def test_a_wrong_example_fails(block):
    with pytest.raises((AssertionError, ZeroDivisionError, click.NoSuchOption)):
        run_block("page.md", MarkdownIt().parse(block)[0], {})
