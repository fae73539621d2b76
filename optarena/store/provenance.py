"""What results depend on, so that `--resume` can tell which ones it may reuse."""

import hashlib
import os
import platform
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from optarena.plan.model import Case, Cell, Entry, Plan
from optarena.plan.records import OBSERVED
from optarena.problem.probe import Probe
from optarena.usercode.digests import ObjectDigest, code_behind
from optarena.usercode.libraries import installed_version, library_versions
from optarena.usercode.packages import PackageDigests, file_digest
from optarena.usercode.state import Usage
from optarena.usercode.usage import data_files

Key = tuple[str, str, int]
_NOT_FINGERPRINTED = ("factory", "label", "runs", "cost", *OBSERVED)
_CLOCK_SLACK = 2.0
"""Seconds by which a file system's stamps may lag behind the clock."""


def _changed_values(case: Case, old: dict[str, Any]) -> str:
    """What the probe shows to have changed since a stored description of the case, if anything."""
    if case.probe is None or old["probe"] is None:
        return ""
    if change := case.probe.change_from(Probe(**old["probe"])):
        return f"the objective {case.label} has changed: {change}"
    return ""


class Provenance:
    """A fingerprint of each optimizer and problem, and the files and libraries that runs used."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._folder, self._started = plan, plan.folder, time.time()
        self._packages, self._digest = PackageDigests(), cache(file_digest)
        self._fingerprints = {item: self._fingerprint(item) for item in plan.entries_and_cases}
        self._code = {module.path for module in plan.code.modules.values()}
        self._modules: set[str] = set()
        self.libraries: dict[str, str] = {}
        self.read: dict[str, str] = {}
        """The data files that the user's code has opened, with their digests."""
        self.written: set[str] = set()
        self.note(plan.usage)

    def _name(self, path: Path) -> str:
        """A path from the suite's folder where it is inside, so that a project can be moved."""
        path, folder = Path(os.path.normpath(path)), os.path.normpath(self._folder)
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()

    def _fingerprint(self, item: Entry | Case) -> dict[str, Any]:
        factory = item.factory.changed(lambda v: Path(self._name(v)) if isinstance(v, Path) else v)
        settings = {
            name: value for name, value in vars(item).items() if name not in _NOT_FINGERPRINTED
        }
        objects = ObjectDigest(factory.target, sorted(factory.options.items()))
        modules, plugins = code_behind(factory, objects)
        texts = sorted((module.path.name, module.text or b"") for module in modules.values())
        code = ObjectDigest(settings, texts, self._packages.behind(plugins))
        paths = item.factory.files(self._folder)
        return {
            "digest": hashlib.sha256(f"{objects.digest}{code.digest}".encode()).hexdigest()[:32],
            "files": {self._name(path): self._digest(path) for path in paths},
        }

    def note(self, usage: Usage) -> bool:
        """Add what a task used. Returns whether any of it is new."""
        if not (usage.read or usage.written or usage.modules - self._modules):
            return False
        before = len(self.libraries), len(self.read), len(self.written)
        self.libraries = library_versions(usage.modules - self._modules) | self.libraries
        self._modules |= usage.modules
        packages = self._packages.digests
        self.written.update(self._name(path) for path in data_files(usage.written, packages))
        for path in data_files(usage.read, packages):
            name = self._name(path)
            if not (name in self.read or name in self.written or path in self._code):
                with suppress(OSError):  # A temporary file may be deleted at any moment.
                    self._note_read(name, path, usage)
        return before != (len(self.libraries), len(self.read), len(self.written))

    def _note_read(self, name: str, path: Path, usage: Usage) -> None:
        if not path.is_file():
            return
        # Unlike the time of modification, this one also moves when a file is renamed into place.
        changed = path.stat().st_ctime if os.name == "posix" else path.stat().st_mtime
        if changed < self._started:
            self.read[name] = self._digest(path)
        elif changed > usage.first_program - _CLOCK_SLACK:  # It is a program's output.
            self.written.add(name)
        else:  # It is not known which version the runs read, and no digest equals this text.
            self.read[name] = "changed during the run"

    def record(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """The manifest with the provenance added. Fingerprints follow the suite's lists."""
        provenance = {
            "optimizers": [self._fingerprints[entry] for entry in self._plan.entries],
            "problems": [self._fingerprints[case] for case in self._plan.cases],
            "read": dict(self.read),
            "written": sorted(self.written),
        }
        packages = manifest["packages"] | self.libraries
        return manifest | {"packages": packages, "provenance": provenance}

    def _changed_library(self, old: dict[str, Any]) -> str:
        now = {name: installed_version(name) for name in old["packages"] if name != "optarena"}
        before = old["packages"] | {"Python": old["platform"]["python"]}
        for name, version in (now | {"Python": platform.python_version()}).items():
            if version != before[name]:
                return f"{name} was {before[name]} and is {version or 'not installed'}"
        self.libraries |= now
        return ""

    def _changed_data(self, read: dict[str, str]) -> str:
        for name, digest in read.items():
            if name not in self.written and self._digest(self._folder / name) != digest:
                return f"{name} has changed"
        self.read |= read
        return ""

    def _changed_fingerprint(self, item: Entry | Case, old: dict[str, Any]) -> str:
        new = self._fingerprints[item]
        if new["digest"] != old["digest"]:
            return f"the settings or code of {item.label} have changed"
        for name in sorted((old["files"].keys() | new["files"].keys()) - self.written):
            if old["files"].get(name) != new["files"].get(name):
                return f"{name} has changed"
        return ""

    def stale_reasons(self, old: dict[str, Any]) -> dict[Key, str]:
        """For each cell of both the plan and an earlier manifest: why its rows are stale, or ''.

        What the reusable rows depend on is carried over into this record.
        """
        suite, provenance = old["suite"], old.get("provenance")
        optimizers, problems = suite["optimizers"], suite["problems"]
        positions = {
            (optimizers[i]["label"], problems[j]["label"], problems[j]["dimension"]): (i, j)
            for i, j in suite["cells"]
        }
        shared = [cell for cell in self._plan.cells if cell.key in positions]
        if provenance is None:
            return {cell.key: "nothing says what code made them" for cell in shared}
        self.written.update(provenance["written"])
        library, data = self._changed_library(old), self._changed_data(provenance["read"])

        def stale_reason(cell: Cell) -> str:
            entry, case = positions[cell.key]
            return (
                library
                or self._changed_fingerprint(cell.entry, provenance["optimizers"][entry])
                or self._changed_fingerprint(cell.case, provenance["problems"][case])
                or _changed_values(cell.case, problems[case])
                or (data if cell.entry.factory.is_users or cell.case.factory.is_users else "")
            )

        return {cell.key: stale_reason(cell) for cell in shared}
