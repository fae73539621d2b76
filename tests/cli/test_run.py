"""`optarena run`, from the command line to the exit status."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import optarena
from optarena.cli.main import main

SUITE = """\
name: my trial
runs: 4
budget: 50*D
optimizers: [bfgs, random-search]
problems: {name: sphere, dimension: [2, 3]}
"""
MINE = """\
import signal, time

def fails(run):
    raise KeyError("no such step")

def interrupted(run):
    raise KeyboardInterrupt

def impatient(run):
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.raise_signal(signal.SIGINT)
        open("cleaned up", "w").close()

def chatters(run):
    print("chatter")
    time.sleep(0.1)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def run(*arguments, suite=SUITE, status=0):
    Path("suite.yaml").write_text(suite)
    jobs = () if {"--jobs", "--scheduler"} & {*arguments} else ("--jobs", "0")
    result = CliRunner().invoke(
        main, ["run", "suite.yaml", *jobs, *arguments], catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    assert "Traceback (" not in result.output
    return result.output


def test_each_run_gets_a_new_folder_and_a_report():
    assert "1  bfgs" in run()
    assert "Verdict: " in run()
    folders = list(Path("results").glob("my-trial-*"))
    assert [len(optarena.load(folder).runs) for folder in folders] == [16, 16]
    assert all((folder / "report.html").exists() for folder in folders)


def test_a_missed_floor_gives_status_1():
    run(suite=SUITE + "floors: {optimizer: random-search, success: 0.99}", status=1)


def test_failed_runs_give_status_3_and_are_stored():
    output = run("--out", "out", suite=SUITE.replace("random-search", "mine.py:fails"), status=3)
    assert "mine.py:fails: 8 error: KeyError: 'no such step'" in output
    rows = optarena.load("out").runs
    assert list(rows.status) == ["completed"] * 8 + ["error"] * 8
    assert 'mine.py", line 4' in rows.message[8]


def test_an_interruption_gives_status_130_and_the_way_to_go_on():
    suite = SUITE.replace("random-search", "mine.py:interrupted")
    assert "add --resume --out 'my out'" in run("--out", "my out", suite=suite, status=130)
    assert optarena.load("my out").partial


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--resume"], "name it with --out"),
        (["--out", "."], "is not empty"),
        (["--out", ".", "--dry-run"], "is not empty"),
        (["--out", "mine.py"], "is a file"),
        (["--jobs", "-1"], "--jobs"),
        (["--jobs", "1", "--scheduler", "unused"], "leave it out"),
        (["--optimizer", "bgfs"], "did you mean 'bfgs'"),
        (["--dimension", "4"], "use 2 or 3"),
        (["--run", "4"], "from 0 to 3"),
        (["--baseline", "absent.json"], "absent.json"),
    ],
)
def test_bad_arguments_give_status_2_and_write_nothing(arguments, cause):
    assert cause in run(*arguments, status=2)
    assert {path.name for path in Path().iterdir()} == {"suite.yaml", "mine.py"}


def test_a_dry_run_prints_the_cost_and_runs_nothing():
    output = run("--dry-run", suite=SUITE.replace("random-search", "mine.py:interrupted"))
    assert "my trial: 16 runs, at most 2,000 evaluations" in output  # 2 * 4 * (100 + 150)
    assert ["bfgs", "8", "1,000"] in [line.split() for line in output.splitlines()]
    assert not Path("results").exists()


def test_resume_says_what_it_reused_and_a_dry_run_what_it_would():
    optarena.run({"runs": 4, "budget": 100, "optimizers": "bfgs", "problems": "sphere"}, "out", 0)
    suite = SUITE.replace("[2, 3]", "[2, 3], runs: 3")
    output = run("--out", "out", "--resume", "--dry-run", suite=suite)
    assert "9 runs, at most 1,200 evaluations" in output
    assert len(optarena.load("out").runs) == 4
    output = run("--out", "out", "--resume", suite=suite)
    assert "Reused 3 runs" in output
    assert "1 not reused: the suite no longer asks for them" in output


def test_one_run_can_be_picked_out():
    run("--out", "out", "--optimizer", "random*", "--dimension", "3", "--run", "2")
    picked, whole = optarena.load("out"), optarena.run("suite.yaml", jobs=0).runs
    assert picked.partial
    assert list(picked.runs.best_value) == [whole.best_value[14]]


def test_a_terminal_gets_a_bar_with_the_time_left_and_no_chatter():
    Path("suite.yaml").write_text("runs: 12\noptimizers: mine.py:chatters\nproblems: beale")
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "optarena", "run", "suite.yaml", "--out", "out", "--jobs", "1"]
    shown = b""
    with subprocess.Popen(
        line, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"of 12 runs, about 0:" in shown
    assert b"chatter\r" not in shown
    assert Path("out/output.log").read_text().count("chatter\n") == 12


def test_a_second_ctrl_c_does_not_break_into_the_cleaning_up():
    run(suite=SUITE.replace("random-search", "mine.py:impatient"), status=130)
    assert Path("cleaned up").exists()
