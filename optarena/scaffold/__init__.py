"""Writes a new plugin package from the files in `template/`, and records its first baseline."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution, distributions
from importlib.util import find_spec
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from optarena.errors import InputError
from optarena.plugin.registry import registry
from optarena.plugin.specs import API_VERSION

_TEMPLATE = Path(__file__).with_name("template")
_VERSION = "0.1.0"
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")
"""The names that Python's packaging allows a distribution, up to 64 characters."""


class _Template(Template):
    delimiter = "%%"  # a workflow file has dollar signs of its own


def _module_for(name: str) -> str:
    """The package's import name, whose prefix keeps it clear of keywords and others' modules."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"NAME is {name!r}; use up to 64 of A-Z, a-z, 0-9, '-', '_' and '.', with a letter or"
            " digit at each end, as in my-search"
        )
    module = "optarena_" + re.sub(r"[-_.]+", "_", name).lower().removeprefix("optarena_")
    taken = [
        f"the {catalog.kind} {found.spec.name} of the plugin {found.plugin}"
        for catalog in (registry().optimizers, registry().problems)
        for pattern in (name, f"{name}-valley")
        for found in catalog.offers(pattern)
    ]
    taken += [f"the installed package {found.name}" for found in distributions(name=name)]
    if find_spec(module):
        taken.append(f"the module {module}")
    if taken:
        raise InputError(f"NAME is {name!r}, which clashes with {taken[0]}; choose another")
    return module


def _source() -> str:
    """This optarena's commit as a pip URL, if it came from a repository that CI can reach."""
    origin = json.loads(distribution("optarena").read_text("direct_url.json") or "{}")
    if "vcs_info" not in origin or not re.fullmatch(r"https://[\w./~:-]+", origin["url"]):
        return ""
    return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"


def _fill_in(folder: Path, **values: object) -> None:
    for template in _TEMPLATE.rglob("*.tmpl"):
        place = template.relative_to(_TEMPLATE).with_suffix("").as_posix()
        file = folder / place.replace("MODULE", str(values["module"]))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(_Template(template.read_text("utf-8")).substitute(values), "utf-8")


def _record_baseline(folder: Path, scratch: Path, name: str, module: str) -> None:
    """Run the suite in a process to which the package looks installed."""
    record = scratch / f"{module}-{_VERSION}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {_VERSION}\n", "utf-8")
    (record / "entry_points.txt").write_text(f"[optarena]\n{name} = {module}\n", "utf-8")
    paths = [str(scratch), str(folder / "src"), *sys.path]
    script = (
        "import optarena, sys; from optarena.cli.main import main\n"
        "optarena.run('suite.yaml', out=sys.argv[1], jobs=0)\n"
        "main(['baseline', sys.argv[1], '--out', 'baseline.json'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, str(scratch / "results")],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"the new package's suite does not run, so nothing is written: {cause}")


def write_plugin(name: str, folder: Path) -> str:
    """Write the package into a new or empty folder. Returns the name of its module."""
    module = _module_for(name)
    try:
        if folder.exists() and any(item.name != ".git" for item in folder.iterdir()):
            raise InputError(f"{folder} is not empty; move it, or choose another NAME")
        with TemporaryDirectory() as scratch:
            draft = Path(scratch, "package")
            values = {"version": _VERSION, "api": API_VERSION, "source": _source()}
            _fill_in(draft, name=name, module=module, **values)
            _record_baseline(draft, Path(scratch), name, module)
            caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(draft, folder, ignore=caches, dirs_exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror or error}") from None
    return module
