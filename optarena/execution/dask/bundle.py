"""Takes a user's files to a machine that does not share the caller's disk."""

import os
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from optarena.errors import InputError
from optarena.execution.messages import WorkerSetup
from optarena.plan.model import Plan
from optarena.usercode.packages import files_in
from optarena.usercode.usage import data_files

MAX_BYTES = 2**28
_QUOTED = re.compile(rb"""(?=["']([^"'\n\\]{1,200})["'])""")


def _mentioned(setup: WorkerSetup) -> Iterator[Path]:
    """The files and folders that a module names in quotes, beside it or in the working folder."""
    for module in setup.modules.values():
        for name in map(os.fsdecode, set(_QUOTED.findall(module.text or b""))):
            if not name.strip("./ \0"):
                continue
            for base in {module.path.parent, Path.cwd()}:
                path = base / name
                if os.path.isfile(path) or (os.path.isdir(path) and name.isidentifier()):  # noqa: PTH112, PTH113
                    yield path


@dataclass(frozen=True)
class FileBundle:
    """A worker's setup, and the data files that the user's code reads."""

    setup: WorkerSetup
    files: dict[Path, bytes]
    named: list[Path]
    """The files and folders that options name."""

    def _is_here(self) -> bool:
        places = [self.setup.working_folder, *(m.path for m in self.setup.modules.values())]
        try:
            same = all(path.read_bytes() == data for path, data in self.files.items())
            return same and all(place.exists() for place in places)
        except OSError:
            return False

    def unpack(self, root: Path) -> WorkerSetup:
        """The setup for this machine. Unless the disk is shared, files are put under `root`."""
        setup = self.setup
        if self._is_here():
            return setup

        def moved(path: Path) -> Path:
            plain = Path(os.path.normpath(path))
            return root / plain.relative_to(plain.anchor)

        texts = {m.path: m.text for m in setup.modules.values() if m.text is not None}
        for path, data in (self.files | texts).items():
            moved(path).parent.mkdir(parents=True, exist_ok=True)
            moved(path).write_bytes(data)
        moved(setup.working_folder).mkdir(parents=True, exist_ok=True)
        return replace(
            setup,
            modules={name: m._replace(path=moved(m.path)) for name, m in setup.modules.items()},
            folders=[moved(folder) for folder in setup.folders],
            working_folder=moved(setup.working_folder),
            moved={str(path): moved(path) for path in self.named},
        )


def pack_bundle(plan: Plan, setup: WorkerSetup, packages: Container[str]) -> FileBundle:
    """Gather the files that options name, those read on import, and those named in quotes.

    The last two kinds are sent only if they fit. The workers have `packages` already.
    """
    paths = (path for item in plan.entries_and_cases for path in item.factory.files(plan.folder))
    named = [path for path in dict.fromkeys(paths) if path.exists()]
    needed = [*named, *data_files(plan.usage.read, packages)]
    files: dict[Path, bytes] = {}
    room = MAX_BYTES
    for path in [*needed, *data_files(map(str, _mentioned(setup)), packages)]:
        members = [file for file in files_in(path) if file not in files]
        size = sum(file.stat().st_size for file in members)
        if size <= room:
            files |= {file: file.read_bytes() for file in members}
            room -= size
        elif path in named:
            raise InputError(
                f"{path} takes the files to send past {MAX_BYTES >> 20} MB; put it on the workers'"
                " disk, and open it there from your code"
            )
    return FileBundle(setup, files, named)
