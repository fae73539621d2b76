"""A baseline in format 1 still gates."""

import shutil
from pathlib import Path

import pytest

RUN = "run", "suite.yaml", "--jobs", "0", "--baseline", "base.json", "--problem"


@pytest.fixture(autouse=True)
def stored(project):
    shutil.copytree(Path(__file__).with_name("format_1"), ".", dirs_exist_ok=True)


def test_final_values_are_still_guarded(project):
    assert "improved" not in project(*RUN, "bowl").output
    suite = Path("suite.yaml").read_text()
    Path("suite.yaml").write_text(suite.replace("stall: 0.1", "stall: 0.2"))
    assert "gap to the best value" in project(*RUN, "bowl", status=1).output
    assert "copies of a deterministic run" in project(*RUN, "fixed", status=2).output


def test_the_probe_is_held_to_the_first_start_value(project, monkeypatch):
    monkeypatch.setenv("BOWL_OFFSET", "0.001")
    assert "the objective has changed" in project(*RUN, "bowl", status=2).output
    assert not list(Path("results").iterdir())


def test_a_baseline_of_lucky_draws_is_refused(project):
    output = project(*RUN, "shaky", status=2).output
    assert "scored on single draws" in output
    assert "write a new baseline" in output
