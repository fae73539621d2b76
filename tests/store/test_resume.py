"""`resume` reuses the rows that still stand, and no others."""

import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import optarena
from optarena.execution.execute import preview
from optarena.suite import plan_suite
from optarena.usercode import libraries, packages

FILES = {
    "walker.py": """\
import os
from pathlib import Path
from parts.pace import PACE

def walk(run, weights: Path, step: float = 0.5):
    import late
    if run.x0[0] == float(os.environ.get("FAIL_AT", "nan")):
        raise RuntimeError
    run.evaluate(run.x0 * step * PACE * late.FACTOR * float(weights.read_text()))
""",
    "parts/pace.py": "from .base import BASE\nPACE = BASE * 1\n",
    "parts/base.py": "BASE = 0.7\n",
    "late.py": "FACTOR = 0.7\n",
    "weights.txt": "0.7",
    "bowl.py": """\
from pathlib import Path

def bowl(x):
    return x @ x + float(Path(__file__).with_name("data.txt").read_text()) * 0.7
""",
    "data.txt": "0.7",
    "suite.yaml": """\
runs: 3
budget: 20
optimizers:
  - {name: adam, options: {lr: 0.1}}
  - {name: "walker.py:walk", label: walk, options: {weights: weights.txt, step: 0.4}}
problems:
  - {name: sphere, dimension: 2}
  - {name: "bowl.py:bowl", label: bowl, dimension: 2, bounds: [-1, 1]}
""",
}
ALL = {"adam sphere", "adam bowl", "walk sphere", "walk bowl"}


def having(word):
    return {cell for cell in ALL if word in cell}


def edit(name, old, new):
    """Size and time stay as they were, which is all that Python's own cache looks at."""
    path = Path(name)
    before, text = path.stat(), path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def cells(rows):
    return set(rows.optimizer + " " + rows.problem)


@pytest.fixture
def first(tmp_path, monkeypatch):
    """The rows of a first run, in `out`."""
    for name, text in FILES.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    monkeypatch.chdir(tmp_path / "project")
    return optarena.run("suite.yaml", "out", jobs=0).runs


def resume(first, suite="suite.yaml"):
    """The rows computed again, which `seconds` gives away. All must equal a fresh run's."""
    results = optarena.run(suite, "out", jobs=0, resume=True)
    rows, fresh = optarena.load("out").runs, optarena.run(suite, jobs=0).runs
    pd.testing.assert_frame_equal(results.runs, rows)
    pd.testing.assert_frame_equal(*(r.drop(columns="seconds") for r in (rows, fresh)))
    key = ["optimizer", "problem", "run", "seconds"]
    old = pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(first[key]))
    assert results.manifest["reused"] == old.sum()
    assert not results.partial
    return rows[~old]


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("suite.yaml", "runs: 3", "name: other\nruns: 3  # as before", set()),
        ("suite.yaml", "lr: 0.1", "lr: 0.2", having("adam")),
        ("suite.yaml", "name: adam,", "name: adam, restart: true,", having("adam")),
        ("suite.yaml", "step: 0.4", "step: 0.3", having("walk")),
        ("suite.yaml", "[-1, 1]", "[-1, 2]", having("bowl")),
        ("suite.yaml", "sphere,", "sphere, noise: 0.1,", having("sphere")),
        ("suite.yaml", "name: sphere", "name: ackley, label: sphere", having("sphere")),
        ("suite.yaml", "budget: 20", "budget: 21", ALL),
        ("suite.yaml", "runs: 3", "runs: 3\nseed: 1", ALL),
        ("suite.yaml", "runs: 3", "runs: 3\nsuccess: {value: 1}", ALL),
        ("walker.py", "* step", "/ step", having("walk")),
        ("parts/pace.py", "* 1", "* 2", having("walk")),
        ("parts/base.py", "0.7", "0.6", having("walk")),
        ("late.py", "0.7", "0.6", having("walk")),
        ("bowl.py", "0.7", "0.6", having("bowl")),
        # It is not known which of the user's functions opened a file.
        ("weights.txt", "0.7", "0.6", ALL - {"adam sphere"}),
        ("data.txt", "0.7", "0.6", ALL - {"adam sphere"}),
    ],
)
def test_a_change_makes_its_cells_run_again(first, file, old, new, stale):
    edit(file, old, new)
    again = resume(first)
    assert cells(again) == stale
    assert len(again) == 3 * len(stale)
    if stale:
        replaced = optarena.load("out/replaced/1").runs
        kept = first[(first.optimizer + " " + first.problem).isin(stale)]
        assert list(replaced.seconds) == list(kept.seconds)
    assert resume(optarena.load("out").runs).empty


def test_added_entries_and_runs_are_all_that_is_computed(first):
    edit("suite.yaml", "runs: 3", "runs: 5")
    edit("suite.yaml", "optimizers:\n", "optimizers:\n  - bfgs\n")
    edit("suite.yaml", "dimension: 2}", "dimension: [2, 3]}")
    again = resume(first)
    assert len(again) == 3 * 3 * 5 - 12
    assert set(again.query("optimizer != 'bfgs' and dimension == 2").run) == {3, 4}


def test_rows_that_the_suite_no_longer_asks_for_are_set_aside(first):
    edit("suite.yaml", "runs: 3", "runs: 2")
    edit("suite.yaml", "  - {name: adam, options: {lr: 0.1}}\n", "")
    assert resume(first).empty
    assert len(optarena.load("out").runs) == 4
    assert len(optarena.load("out/replaced/1").runs) == 8


def test_failed_runs_are_tried_again(first, monkeypatch):
    shutil.rmtree("out")
    monkeypatch.setenv("FAIL_AT", str(first.x0[1][0]))
    failed = optarena.run("suite.yaml", "out", jobs=0)
    assert failed.failures == 1
    monkeypatch.delenv("FAIL_AT")
    assert resume(failed.runs)[["optimizer", "problem", "run"]].values.tolist() == [
        ["walk", "sphere", 1]
    ]


def test_a_project_can_be_moved(first, tmp_path, monkeypatch):
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert resume(first).empty


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A distribution that counts as installed."""
    site = tmp_path / "site"
    (info := site / "gears-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: gears\nVersion: 1.0\n")
    (info / "RECORD").write_text("gears.py,,\n")
    (site / "gears.py").write_text("")
    folders = (*libraries._library_folders(), f"{site}{os.sep}")
    monkeypatch.setattr(libraries, "_library_folders", lambda: folders)
    monkeypatch.syspath_prepend(site)
    yield info
    sys.modules.pop("gears", None)


def test_another_version_of_a_library_that_a_run_imported(library, first):
    edit("late.py", "FACTOR", "import gears\nFACTOR")
    resume(first)
    before = optarena.load("out")
    assert before.manifest["packages"]["gears"] == "1.0"
    assert resume(before.runs).empty
    edit(library / "METADATA", "1.0", "1.1")
    reuse = preview(plan_suite("suite.yaml"), Path("out"), resume=True)[1]
    assert reuse.refused == {"gears was 1.0 and is 1.1": 12}
    assert cells(resume(before.runs)) == ALL
    assert optarena.load("out").manifest["packages"]["gears"] == "1.1"


def test_a_library_installed_again_from_a_folder_at_the_same_version(library, first):
    (library / "direct_url.json").write_text('{"dir_info": {}, "url": "file:///gears"}')
    (library / "RECORD").write_text("gears.py,sha256=old,0\n../../bin/gears,sha256=here,0\n")
    edit("late.py", "FACTOR", "import gears\nFACTOR")
    resume(first)
    edit(library / "RECORD", "here", "elsewhere")
    assert resume(optarena.load("out").runs).empty
    edit(library / "RECORD", "old", "new")
    assert cells(resume(optarena.load("out").runs)) == ALL


def test_a_plugins_weights_count_even_at_the_same_version(first, tmp_path, monkeypatch):
    """The plugin's files are read from a copy, as the real ones must stay as they are."""
    find = packages.package_path
    copy = shutil.copytree(find("optarena_classic"), tmp_path / "copy")
    monkeypatch.setattr(packages, "package_path", lambda n: copy if "classic" in n else find(n))
    assert resume(first).empty
    (copy / "weights.safetensors").write_bytes(b"trained again")
    assert cells(resume(first)) == having("adam")


def test_another_version_of_python_or_optarena(first, monkeypatch):
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["platform"]["python"] = "3.0.0"
    Path("out/manifest.json").write_text(json.dumps(manifest))
    assert cells(resume(first)) == ALL
    monkeypatch.setattr(packages, "__version__", "0.0.0")
    assert cells(resume(optarena.load("out").runs)) == ALL


NOTEBOOK = """\
import numpy as np
TABLE = np.array([1.0, 2.0])
def inner(x):
    return x @ TABLE
class Model:
    power = 2
    def __call__(self, x):
        return inner(x) ** self.power
"""


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [("TABLE =", "\n\nTABLE =", 0), ("2.0", "3.0", 2), ("@", "@ -", 2), ("= 2", "= 4", 2)],
)
def test_a_notebooks_objects_are_compared_by_content(tmp_path, monkeypatch, old, new, count):
    def suite(text):
        exec(text, namespace := {"__name__": "__main__"})
        problem = {"name": namespace["Model"](), "x0": [1, 2]}
        return {"runs": 2, "budget": 5, "optimizers": "adam", "problems": problem}

    monkeypatch.chdir(tmp_path)
    first = optarena.run(suite(NOTEBOOK), "out", jobs=0).runs
    assert len(resume(first, suite(NOTEBOOK.replace(old, new)))) == count


def test_a_file_that_the_runs_write_spoils_nothing(first):
    logged = "def bowl(x):\n    open('calls.txt', 'a').close()\n    open('calls.txt').close()\n"
    edit("bowl.py", "def bowl(x):\n", logged)
    resume(first)
    Path("calls.txt").write_text("more")
    assert resume(optarena.load("out").runs).empty


def test_data_that_changes_during_the_run_is_never_trusted(first):
    """The edit comes before the first rows are in, and no `open` for writing announces it."""
    Path("next.txt").write_text("9")
    swap = "    value = float(open('data.txt').read())\n    if value < 1:\n"
    swap += "        time.sleep(0.05)\n        os.replace('next.txt', 'data.txt')\n"
    Path("bowl.py").write_text(f"import os, time\ndef bowl(x):\n{swap}    return value")
    shutil.rmtree("out")
    assert having("bowl") <= cells(resume(optarena.run("suite.yaml", "out", jobs=0).runs))


@pytest.mark.parametrize(
    "start", ["subprocess.run(['sh', 'model.sh'])", "os.system('sh<model.sh')"]
)
def test_a_program_that_the_runs_start_counts_and_its_output_does_not(first, start):
    Path("model.sh").write_text("echo 1 > value.txt")
    call = f"    {start}\n    return float(open('value.txt').read())"
    Path("bowl.py").write_text(f"import os, subprocess\ndef bowl(x):\n{call}")
    edit("suite.yaml", "budget: 20", "budget: 1")
    resume(first)
    Path("value.txt").write_text("left over")
    assert resume(optarena.load("out").runs).empty
    edit("model.sh", "1", "2")
    assert having("bowl") <= cells(resume(optarena.load("out").runs))


def test_a_library_loaded_with_ctypes_counts(first):
    shutil.copy(psutil._psplatform.cext.__file__, "model.so")
    edit("bowl.py", "def bowl", "import ctypes\nctypes.CDLL('./model.so')\ndef bowl")
    resume(first)
    assert resume(optarena.load("out").runs).empty
    with Path("model.so").open("ab") as file:
        file.write(b"rebuilt")
    assert having("bowl") <= cells(resume(optarena.load("out").runs))
