"""`Results`, which `optarena.run` returns, and `load`, which opens stored ones."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from optarena.errors import InputError
from optarena.results.cell import CellKey, CellResults, Place
from optarena.results.merging import merge
from optarena.results.results import Results
from optarena.results.scoring import Scoring
from optarena.store.folder import read_folder

__all__ = ["CellKey", "CellResults", "Folder", "Place", "Results", "Scoring", "load"]

Folder: TypeAlias = str | os.PathLike[str]


def load(*folders: Folder | Iterable[Folder]) -> Results:
    """Open a results folder, or merge several. Raises `InputError` if their protocols differ."""
    groups = ([given] if isinstance(given, str | os.PathLike) else given for given in folders)
    paths = {Path(folder).resolve(): Path(folder) for group in groups for folder in group}
    if not paths:
        raise InputError("no results folder was given; name at least one")
    parts = [Results(*read_folder(path), path) for path in paths.values()]
    return merge(parts) if len(parts) > 1 else parts[0]
