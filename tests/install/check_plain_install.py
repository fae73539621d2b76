"""Checks an install without extras. `.ci/wheel` runs this where the quickstart has run."""

import json
import subprocess
import sys
from importlib.metadata import files, metadata
from pathlib import Path

import optarena
from optarena.plugin.registry import registry
from optarena.plugin.specs import install_command

NEEDS_EXTRA = {
    "bayes": ("optimizer", "nevergrad.BayesOptim"),
    "cutest": ("problem", "cutest.ROSENBR"),
    "modcma": ("optimizer", "modcma"),
    "nlopt": ("optimizer", "nlopt.LN_BOBYQA"),
    "optuna": ("optimizer", "optuna.TPESampler"),
}
"""For each extra that adds names, one of them."""


def python(*arguments, status=0):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == status, (arguments, done.returncode, done.stdout, done.stderr)
    return done.stdout + done.stderr


def command(*arguments, status=0):
    output = python("-m", "optarena", *arguments, status=status)
    assert "Traceback" not in output, output
    return output


def check_quickstart():
    (folder,) = Path("results").iterdir()
    runs = optarena.load(folder).runs
    assert set(runs["status"]) == {"completed"}, runs["message"].unique()
    names = set(runs["optimizer"])
    plugins = {registry().optimizers.find(name).plugin.name for name in names}
    assert plugins >= {"classic", "alphagrad", "lstm", "nevergrad"}, plugins
    page = (folder / "report.html").read_text("utf-8")
    assert all(name in page for name in names)


def check_shipped_files():
    """Weights, tables, templates and suites are all in the install."""
    root = Path(__file__).parents[2]
    places = {"optarena": "optarena", "plugins": "", "suites": "optarena/suites"}
    wanted = {
        Path(place, file.relative_to(root / folder)).as_posix()
        for folder, place in places.items()
        for file in (root / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    missing = wanted - {file.as_posix() for file in files("optarena")}
    assert wanted and not missing, missing


def check_names_that_need_an_extra():
    listed = {
        (kind, item["name"]): item
        for kind in ("optimizer", "problem")
        for item in json.loads(command(f"list-{kind}s", "--json"))
    }
    for offer in (offer for catalog in registry().catalogs for offer in catalog.offers()):
        assert offer.spec.needs.install or not offer.spec.needs.modules, offer.spec.name
    for extra, (kind, name) in NEEDS_EXTRA.items():
        remedy = install_command(extra)
        assert remedy in listed[kind, name]["reason"], listed[kind, name]
        assert remedy in command("describe", name)
        suite = {"optimizers": ["bfgs"], "problems": ["beale"], f"{kind}s": [name]}
        Path("extra.yaml").write_text(json.dumps(suite), "utf-8")
        assert remedy in command("run", "extra.yaml", "--dry-run", status=2)


def check_features_that_need_an_extra():
    # The refusal comes before any connection is tried.
    refusal = command("run", "suite.yaml", "--scheduler", "inproc://none", status=2)
    assert install_command("dask") in refusal
    assert install_command("gym") in python("-c", "import optarena_alphagrad.gym", status=1)


def check_that_no_extra_is_left_out():
    extras = set(metadata("optarena").get_all("Provides-Extra"))
    assert extras - {"all", "test", "dev", "benchmark"} == {*NEEDS_EXTRA, "dask", "gym"}


if __name__ == "__main__":
    assert Path(optarena.__file__).is_relative_to(sys.prefix), "this is not the installed copy"
    check_quickstart()
    check_shipped_files()
    check_names_that_need_an_extra()
    check_features_that_need_an_extra()
    check_that_no_extra_is_left_out()
    print("The plain install works, and names each extra where it is needed.")
