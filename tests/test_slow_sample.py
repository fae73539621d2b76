"""`pytest -m slow --sample SEED`, with which CI runs some of the slow tests."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import os, time
import pytest

@pytest.mark.slow
@pytest.mark.parametrize("case", range(60))
def test_large(case):
    time.sleep(float(os.environ["PAUSE"]))
    assert not float(os.environ["PAUSE"])

@pytest.mark.slow
@pytest.mark.parametrize("case", range(20))
def test_small(case): ...

@pytest.mark.slow
@pytest.mark.parametrize("case", range(3))
def test_long(case): ...

@pytest.mark.parametrize("case", range(20))
def test_quick(case): ...
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """`sample(seed, *options)` gives pytest's exit status, and the tests that it ran in order."""
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PAUSE", "0")

    def run(seed, *options):
        command = [sys.executable, "-m", "pytest", "-v", "-m", "slow", "--sample", seed, *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, re.findall(r"::test_(\w+)\[(\d+)\] (?:PASSED|FAILED)", done.stdout)

    return run


def test_the_seed_decides_the_order_and_only_slow_sweeps_take_turns(sample):
    status, ran = sample("a")
    assert status == 0
    assert [name for name, _ in ran] == ["large", "small"] * 20 + ["large"] * 40
    assert sample("a")[1] == ran != sample("b")[1]


def test_no_test_starts_after_the_time_is_up_and_a_failure_counts(sample, monkeypatch):
    monkeypatch.setenv("PAUSE", "2.1")
    status, ran = sample("a", "--sample-seconds", "2")
    assert status == 1
    assert [name for name, _ in ran] == ["large"]
