"""`list-optimizers`, `list-problems`, `describe`, `init` and `--version`."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from click.testing import CliRunner

from optarena.cli.main import main
from optarena.plugin.registry import registry
from optarena.suite import plan_suite

SUITES = sorted((Path(__file__).parents[2] / "suites").glob("*.yaml"))


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def names(*arguments):
    return [item["name"] for item in json.loads(cli(*arguments, "--json").stdout)]


@pytest.mark.parametrize("command", ["list-optimizers", "list-problems", "plugins", "--help"])
def test_listing_imports_no_heavy_library(command):
    python = [sys.executable, "-X", "importtime", "-m", "optarena", command]
    done = subprocess.run(python, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert {"click", "pluggy"} <= imported
    assert not imported & {"torch", "nevergrad", "numba", "pandas", "scipy"}


def test_patterns_are_substrings_or_globs_in_any_case():
    assert names("list-optimizers", "BB?") == ["bb1", "bb2"]
    assert {"bfgs", "scipy.L-BFGS-B"} <= set(names("list-optimizers", "Bfgs"))
    assert names("list-problems", "bbob.*") == [f"bbob.f{n}" for n in range(1, 25)]
    assert names("list-problems", "no such thing") == []


def test_large_families_fold_unless_they_are_asked_for():
    lines = cli("list-problems").stdout.splitlines()
    first_words = [line.split()[0] for line in lines]
    assert {"beale", "l2o.discus", "bbob.*"} <= set(first_words)
    assert "bbob.f1" not in first_words
    assert "24 problems" in lines[first_words.index("bbob.*")]
    assert len(cli("list-problems", "bbob").stdout.splitlines()) == 24


def test_json_has_every_name_and_says_whether_it_is_available():
    items = json.loads(cli("list-optimizers", "--json").stdout)
    assert {item["name"] for item in items} == set(registry().optimizers.claims)
    assert all(item["available"] is not bool(item["reason"]) for item in items)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["list-problems", "rosenbrok"], "did you mean 'rosenbrock'"),
        (["describe", "armjio"], "did you mean 'armijo'"),
        (["describe", "cma"], "did you mean 'nevergrad.CMA'?"),
        (["describe", "f1"], "did you mean 'bbob.f1' or 'cec2022.f1'?"),
        (["describe", "bbob.*"], "name one, or see"),
        (["init", "quikstart"], "did you mean 'quickstart'"),
    ],
)
def test_unknown_names_get_a_suggestion(arguments, remedy):
    result = cli(*arguments)
    assert result.exit_code == 2
    assert remedy in result.stderr


def test_describe_gives_needs_defaults_and_ranges():
    text = " ".join(cli("describe", "ADAM").stdout.split())
    for part in ("Kingma", "values and gradients", "in lock step", "lr: 0.001", "number >= 0, < 1"):
        assert part in text
    assert "long:" not in cli("describe", "bb1").stdout  # fixed by the spec
    assert "Dimensions 2 Shifted by default" in " ".join(cli("describe", "beale").stdout.split())


def test_describe_says_when_options_go_to_a_library():
    assert "Passed on" in cli("describe", "nevergrad.ParametrizedCMA").stdout
    assert "Passed on" not in cli("describe", "adam").stdout


def test_describe_takes_a_users_own_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("described.py").write_text('N = 1\ndef climb(run, step: float = 0.5):\n    "Goes up."')
    Path("raises.py").write_text("1 / 0")
    text = " ".join(cli("describe", "described.py:climb").stdout.split())
    assert text == "described.py:climb: Goes up. Options: step: 0.5 [number]"
    causes = {
        "described.py:clim": "did you mean 'climb'",
        "described.py:N": "name a function or class",
        "raises.py:f": "ZeroDivisionError",
    }
    for name, cause in causes.items():
        result = cli("describe", name)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.output


def test_every_target_can_be_described():
    for catalog in (registry().optimizers, registry().problems):
        for offer in {offer.spec.target: offer for offer in catalog.offers()}.values():
            result = cli("describe", offer.spec.name)
            assert (result.exit_code, result.stderr) == (0, "")
            assert result.stdout.startswith(offer.spec.name)


def test_init_writes_the_quickstart_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("init").exit_code == 0
    assert plan_suite("suite.yaml").name == "quickstart"
    Path("suite.yaml").write_text("mine")
    assert cli("init").exit_code == 2
    assert Path("suite.yaml").read_text() == "mine"


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.stem)
def test_each_bundled_suite_works_away_from_the_checkout(suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert suite.stem in cli("init", "--help").stdout
    assert cli("init", suite.name.upper()).exit_code == 0
    assert Path("suite.yaml").read_bytes() == suite.read_bytes()
    assert plan_suite("suite.yaml").cells


def test_version_is_the_distributions():
    assert cli("--version").stdout == f"optarena {version('optarena')}\n"
