"""Writes and reads a results folder."""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from optarena.errors import InputError
from optarena.plan import Plan

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
RUNS = "runs.parquet"


def new_manifest(plan: Plan) -> dict[str, Any]:
    """What is needed to understand and repeat a plan's results."""
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "complete": True,
        "suite": plan.describe(),
        "packages": {name: version(name) for name in ("optarena", "numpy", "numba", "scipy")},
        "platform": {"python": platform.python_version(), "system": platform.platform()},
    }


def claim_folder(folder: Path) -> None:
    """Make the folder, which must be new or empty."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; choose another folder, or add --resume")


def write_folder(folder: Path, table: pa.Table, manifest: dict[str, Any]) -> None:
    """Store the rows and the manifest."""
    pq.write_table(table, folder / RUNS)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")


def read_folder(folder: Path) -> tuple[pa.Table, dict[str, Any]]:
    """The rows and the manifest."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is not a results folder: {error}") from None
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{folder} has format {manifest.get('format_version')}; upgrade optarena")
    return pq.read_table(folder / RUNS), manifest
