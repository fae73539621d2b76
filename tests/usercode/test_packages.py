"""Plugins are known by their entry points, and `resume` watches all code that decides a row."""

import ast
import shutil
import sys
from pathlib import Path

import pytest

import optarena
from optarena.plugin.registry import registry
from optarena.suite import plan_suite
from optarena.usercode import packages
from optarena.usercode.packages import UNWATCHED_FOLDERS, PackageDigests, is_ours

CORE = Path(optarena.__file__).parent
PLUGIN = """\
import optarena
import numpy

@optarena.hookimpl
def optarena_optimizers():
    return [optarena.OptimizerSpec(name="stride", target="wander:stride")]

def stride(run):
    import gait
    run.evaluate(run.x0 * gait.LENGTH)
"""
MODULES = {
    "wander/__init__.py": PLUGIN,
    "gait.py": "from legs import LENGTH",
    "legs/__init__.py": "LENGTH = 0.5",
    "optarena_mine.py": "def f(x):\n    return float(open('wander/level.txt').read())",
}
LAYOUTS = {
    "editable": {"direct_url.json": '{"dir_info": {"editable": true}}'},
    "installed": {"RECORD": "wander/__init__.py,,\ngait.py,,\nlegs/__init__.py,,\n"},
}


@pytest.fixture(params=LAYOUTS)
def layout(request, tmp_path, monkeypatch):
    """A stranger's plugin, the two packages that it imports, and a user's module beside them."""
    metadata = LAYOUTS[request.param] | {
        "METADATA": "Name: wander\nVersion: 1.0\n",
        "entry_points.txt": "[optarena]\nwander = wander\n",
    }
    files = MODULES | {f"wander-1.0.dist-info/{name}": text for name, text in metadata.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    registry.cache_clear()
    yield request.param
    registry.cache_clear()
    plan_suite({"optimizers": "adam", "problems": "beale"})
    for name in ("wander", "gait", "legs"):
        sys.modules.pop(name, None)
    registry.cache_clear()


def test_the_bundled_plugins_and_what_they_share():
    assert all(map(is_ours, ["optarena.api", "optarena_lstm", "optarena_learning.weights"]))
    assert not any(map(is_ours, ["numpy", "torch", "os", "optarena_unknown"]))


def test_a_plugin_of_any_name(layout):
    assert all(map(is_ours, ["wander", "wander.inner", "gait", "legs"]))
    assert not any(map(is_ours, ["numpy", "optarena_mine"]))


def test_resume_sees_an_edit_to_a_package_that_a_plugin_imports(layout):
    def reused():
        suite = {"runs": 1, "budget": 1, "optimizers": ["stride", "adam"], "problems": "beale"}
        return optarena.run(suite, "out", jobs=0, resume=True).manifest["reused"]

    assert [reused(), reused()] == [0, 2]
    Path("legs/__init__.py").write_text("LENGTH = 0.25")
    assert reused() == 1


@pytest.mark.parametrize("layout", ["editable"], indirect=True)
def test_data_in_the_folder_of_an_unused_plugin_is_watched(layout):
    Path("wander/level.txt").write_text("1")
    problem = {"name": "optarena_mine:f", "x0": [0]}
    suite = {"runs": 1, "budget": 1, "optimizers": "adam", "problems": problem}
    provenance = optarena.run(suite, "out", jobs=0).manifest["provenance"]
    assert list(provenance["read"]) == ["wander/level.txt"]


@pytest.mark.parametrize(
    ("file", "is_watched"),
    [
        ("execution/probing.py", True),
        ("suite/problems.py", True),
        ("store/columns.py", True),
        ("new/results/moved.py", True),
        ("report/page.py", False),
    ],
)
def test_an_edit_to_optarena(file, is_watched, tmp_path, monkeypatch):
    copy = shutil.copytree(CORE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(packages, "package_path", lambda name: copy)
    before = PackageDigests().behind(["optarena"])
    (copy / file).parent.mkdir(parents=True, exist_ok=True)
    (copy / file).write_text("# edited")
    assert (PackageDigests().behind(["optarena"]) != before) == is_watched


def imported_names(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_watched_code_takes_nothing_from_the_unwatched_folders():
    """A module that decides rows would show here if it were moved to one of those folders."""
    unwatched = tuple(f"optarena.{folder}." for folder in UNWATCHED_FOLDERS)
    taken = {
        name
        for file in packages.files_in(CORE, UNWATCHED_FOLDERS)
        if file.suffix == ".py"
        for name in imported_names(file)
        if f"{name}.".startswith(unwatched)
    }
    assert taken <= {"optarena.cli.main.main", "optarena.results.Results", "optarena.results.load"}
