"""Where the gate's files go, and what a failed write leaves."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_a_full_disk_leaves_the_old_files(project, monkeypatch):
    project.baseline()
    project.check(flags=["--junit", "gate.xml", "--markdown", "gate.md"])
    folder = project.results({"stream": 1})
    files = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    output = project("baseline", folder, "--out", "base.json", status=2).output
    assert "cannot write base.json: No space left" in output
    for flags in (["--junit", "gate.xml"], ["--markdown", "gate.md"]):
        project("check", folder, "--baseline", "base.json", *flags, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == files


def test_a_link_stays_a_link(project):
    Path("base.json").symlink_to("kept.json")
    project.baseline()
    assert Path("base.json").is_symlink()
    assert "optarena_baseline" in Path("kept.json").read_text()


@pytest.mark.skipif(os.name != "posix", reason="it needs /dev/stdout")
def test_standard_output_takes_a_verdict_even_if_it_is_a_file(project):
    project.baseline()
    words = "check results-1 --baseline base.json --markdown /dev/stdout --junit /dev/stderr"
    with Path("log").open("w") as log:
        command = [sys.executable, "-m", "optarena", *words.split()]
        done = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, text=True, check=True)
    assert "\nGate passed: 1 cell checked\n## suite: Gate passed" in Path("log").read_text()
    assert "<testsuites>" in done.stderr


@pytest.mark.parametrize("on_import", [True, False])
def test_an_objective_that_changes_folder_misplaces_nothing(project, tmp_path, on_import):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    source = "import os\ndef loss(x):\n    return x @ x\n"
    Path("mine.py").write_text(source)
    problem = {"name": "mine.py:loss", "dimension": 2, "bounds": [-5, 5], "optimum_value": 0}
    project.baseline(optimizers=["random-search"], problems=[problem], runs=20)
    move = f"os.chdir({str(elsewhere)!r})"
    if on_import:
        Path("mine.py").write_text(f"{source}{move}\n")
    else:
        Path("mine.py").write_text(source.replace("return", f"{move}\n    return"))
    flags = "--jobs", "0", "--baseline", "base.json", "--junit", "gate.xml", "--markdown", "gate.md"
    for out in (["--out", "out"], ["--out", "out", "--resume"], []):
        output = project("run", "suite.yaml", *flags, *out).output
        os.chdir(tmp_path)
        folder = Path("out") if out else next(Path("results").iterdir())
        assert f"Report: {folder / 'report.html'}\n" in output
        assert all(Path(file).exists() for file in (folder / "report.html", "gate.xml", "gate.md"))
    assert not list(elsewhere.iterdir())
