"""`new-plugin` takes NAME as users type it. tests/install has the package really installed."""

import json
import os
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from optarena import scaffold
from optarena.cli.main import main

RECORD_BASELINE = scaffold._record_baseline


@pytest.fixture(autouse=True)
def _quick_and_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scaffold, "_record_baseline", lambda *arguments: None)


def new_plugin(name):
    return CliRunner().invoke(main, ["new-plugin", name], catch_exceptions=False)


def read_yaml(*parts):
    return YAML(typ="safe").load(Path(*parts))


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("My-Search", "optarena_my_search"),
        ("class", "optarena_class"),
        ("json", "optarena_json"),
        ("null", "optarena_null"),
        ("1e5", "optarena_1e5"),
        ("acme.de_2", "optarena_acme_de_2"),
        ("optarena-swarm", "optarena_swarm"),
    ],
)
def test_the_optimizer_and_the_distribution_are_called_name(name, module):
    assert new_plugin(name).exit_code == 0
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    assert (project["name"], project["entry-points"]) == (name, {"optarena": {name: module}})
    assert read_yaml(name, "suite.yaml")["optimizers"][0] == name
    hooks = {}
    exec(Path(name, "src", module, "__init__.py").read_text(), hooks)
    assert [spec.name for spec in hooks["optarena_optimizers"]()] == [name]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "use up to 64 of") for name in ("", "my search", "../up", "é", "a-", "a" * 65)),
        ("BFGS", "the optimizer bfgs"),
        ("beale", "the problem beale"),
        ("NumPy", "the installed package numpy"),
        ("optarena", "the installed package optarena"),
        ("classic", "the module optarena_classic"),
    ],
)
def test_a_name_that_cannot_work_is_refused(name, cause):
    result = new_plugin(name)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not list(Path().iterdir())


def test_only_a_new_or_empty_folder_is_written_to():
    Path("fresh/.git").mkdir(parents=True)
    assert new_plugin("fresh").exit_code == 0
    Path("fresh/README.md").write_text("mine")
    Path("file").write_text("mine")
    assert new_plugin("fresh").exit_code == new_plugin("file").exit_code == 2
    assert Path("fresh/README.md").read_text() == Path("file").read_text() == "mine"


def test_a_suite_that_cannot_run_is_named_and_leaves_nothing(monkeypatch):
    failed = subprocess.CompletedProcess([], 1, "", "Traceback\nInputError: the cause\n")
    monkeypatch.setattr(scaffold, "_record_baseline", RECORD_BASELINE)
    monkeypatch.setattr(scaffold.subprocess, "run", lambda *arguments, **settings: failed)
    result = new_plugin("mine")
    assert (result.exit_code, list(Path().iterdir())) == (2, [])
    assert result.stderr.endswith("nothing is written: InputError: the cause\n")


def test_nothing_fetches_optarena_by_name():
    new_plugin("mine")
    project = tomllib.loads(Path("mine/pyproject.toml").read_text())["project"]
    assert "optarena" not in str([project["dependencies"], project["optional-dependencies"]])
    steps = read_yaml("mine/.github/workflows/ci.yml")["jobs"]["test"]["steps"]
    (script,) = (step["run"] for step in steps if step.get("name") == "Install")

    def install(source):
        shell = ["bash", "-ec", f'pip() {{ echo "$@"; }}\n{script}']
        env = os.environ | {"OPTARENA_SOURCE": source}
        return subprocess.run(shell, env=env, capture_output=True, text=True)

    assert "install optarena @ git+URL\n" in install("git+URL").stdout
    unset = install("")
    assert unset.returncode and not unset.stdout
    assert "OPTARENA_SOURCE: set this repository variable" in unset.stderr


@pytest.mark.parametrize(
    ("url", "default"),
    [
        ("https://example.org/a/optarena", "git+https://example.org/a/optarena@abc"),
        ("file:///a", ""),
    ],
)
def test_the_workflow_defaults_to_the_commit_that_is_installed(monkeypatch, url, default):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    installed = SimpleNamespace(read_text={"direct_url.json": origin}.get)
    monkeypatch.setattr(scaffold, "distribution", lambda name: installed)
    new_plugin("mine")
    source = read_yaml("mine/.github/workflows/ci.yml")["env"]["OPTARENA_SOURCE"]
    assert source == f"${{{{ vars.OPTARENA_SOURCE || '{default}' }}}}"
