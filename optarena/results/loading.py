"""Opens stored results."""

import os
from pathlib import Path

from optarena.results.results import Results
from optarena.store.folder import read_folder


def load(folder: str | os.PathLike[str]) -> Results:
    """Open a results folder."""
    return Results(*read_folder(Path(folder)), Path(folder))
