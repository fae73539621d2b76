"""A library is what an installer has put in place, wherever that is. The rest is the user's."""

import logging
import sys
from pathlib import Path

import pytest

import optarena
from optarena.suite import plan_suite
from optarena.usercode import sources
from optarena.usercode.libraries import is_installed
from optarena.usercode.state import process

RECORD = "solver/__init__.py,sha256=x,1\nsolver_lib-1.0.dist-info/RECORD,,\n"
EDITABLE = '{"dir_info": {"editable": true}, "url": "file:///project"}'

# The folder on the path, the files beside the package `solver`, and whether that is a library.
LAYOUTS = {
    "pip install --target": ("libs", {"solver_lib-1.0.dist-info/RECORD": RECORD}, True),
    "no RECORD": ("libs", {"solver_lib-1.0.dist-info/top_level.txt": "solver"}, True),
    "setup.py install": ("libs", {"solver_lib-1.0-py3.11.egg-info/top_level.txt": "solver"}, True),
    "an egg": ("solver_lib-1.0-py3.11.egg", {}, True),
    "another environment": ("base/lib/site-packages", {}, True),
    "a plain project": ("project", {}, False),
    "beside a library": ("project", {"other-1.0.dist-info/RECORD": "other/a.py,,\n"}, False),
    "setup.py develop": ("project", {"solver.egg-info/top_level.txt": "solver"}, False),
    "an editable install": (
        "project",
        {
            "solver-1.0.dist-info/top_level.txt": "solver",
            "solver-1.0.dist-info/direct_url.json": EDITABLE,
        },
        False,
    ),
}


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """Writes files in a folder, and puts it on `sys.path`."""

    def write(folder, files):
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path / folder)

    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("import solver\ndef f(x):\n    return solver.VALUE\n")
    yield write
    plan_suite({"optimizers": "adam", "problems": "beale"})
    sys.modules.pop("solver", None)


SUITE = {"runs": 1, "budget": 1, "optimizers": "adam", "problems": {"name": "mine.py:f", "x0": [0]}}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_is_a_library(on_path, layout):
    folder, files, is_library = LAYOUTS[layout]
    on_path(folder, files | {"solver/__init__.py": "VALUE = 1"})
    assert is_installed(Path(folder, "solver/__init__.py").absolute()) == is_library
    assert ("solver" in plan_suite(SUITE).code.modules) != is_library


def test_a_link_to_a_library_is_a_library(tmp_path):
    (tmp_path / "pytest").symlink_to(Path(pytest.__file__).parent)
    assert is_installed(tmp_path / "pytest/__init__.py")


def test_resume_sees_an_edit_to_a_project_on_the_path(on_path):
    folder, files, _ = LAYOUTS["setup.py develop"]
    for value in (1, 2):
        on_path(folder, files | {"solver/__init__.py": f"VALUE = {value}"})
        assert optarena.run(SUITE, "out", jobs=0, resume=True).runs.best_value[0] == value


def test_a_large_tree_is_searched_once_and_not_in_silence(on_path, caplog, monkeypatch):
    imports = "def unused():\n    import os.path, math\n    from . import part{}, part0\n"
    files = {f"solver/part{n}.py": imports.format(n + 1) for n in range(400)}
    on_path("tree", files | {"solver/__init__.py": "from . import part0\nVALUE = 1"})
    searched, locate = [], sources._locate
    monkeypatch.setattr(sources, "_locate", lambda *key: searched.append(key) or locate(*key))
    grid = {"name": "mine.py:search", "grid": {"size": list(range(20))}}
    with Path("mine.py").open("a") as file:
        file.write("def search(run, size):\n    run.evaluate(run.x0)\n")
    with caplog.at_level(logging.WARNING, "optarena"):
        optarena.run(SUITE | {"optimizers": [grid]}, "out", jobs=0)
    assert "solver.part399" in process.code.modules
    assert len(searched) < 3 * len(files)
    assert caplog.text.count(f"hundreds of modules in {Path('tree/solver').absolute()}") == 1
