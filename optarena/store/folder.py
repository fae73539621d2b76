"""The layout of a results folder, and reading and writing its files. Every write is atomic."""

import json
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from optarena.errors import InputError
from optarena.plan.checkpoints import TARGETS
from optarena.plan.model import Plan
from optarena.store.columns import KEY, SCHEMA, without_repeats
from optarena.store.migrations import FORMAT_VERSION, upgrade_manifest, upgrade_table
from optarena.usercode.libraries import installed_version
from optarena.version import __version__

MANIFEST = "manifest.json"
RUNS = "runs"
LOG = "output.log"
REPORT = "report.html"
REPLACED = "replaced"
LOCK = ".lock"
UNFINISHED = ".unfinished"
"""Ends the name of a file that is being written. A dot in front hides the file from pandas."""


@cache
def _versions() -> dict[str, str]:
    libraries = {name: installed_version(name) for name in ("numpy", "numba", "scipy")}
    return {"optarena": __version__, **libraries}


def new_manifest(plan: Plan) -> dict[str, Any]:
    """What is needed to understand and repeat a plan's results."""
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "complete": True,
        "suite": plan.describe(),
        "targets": TARGETS.tolist(),
        "packages": dict(_versions()),
        "platform": {"python": platform.python_version(), "system": platform.platform()},
    }


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` atomically. Yields a binary file, which replaces `path` once it is on the disk.

    If the block raises, `path` stays as it was. An existing file keeps its permissions.
    """
    unfinished = path.with_name(f".{path.name}{UNFINISHED}")
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, unfinished)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Store the manifest, after the parts that it describes have reached the disk."""
    (folder / RUNS).mkdir(parents=True, exist_ok=True)
    if os.name == "posix":
        descriptor = os.open(folder / RUNS, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=1).encode())


def part_path(folder: Path, number: int) -> Path:
    """Where a part of the table is kept."""
    return folder / RUNS / f"part-{number:06}.parquet"


def parts(folder: Path) -> list[Path]:
    """The files that hold a folder's rows."""
    return sorted((folder / RUNS).glob("part-??????.parquet"))


def write_part(path: Path, table: pa.Table) -> None:
    """Store some rows."""
    # Dictionaries and statistics for the lists of numbers would double the time and save nothing.
    labels = [*KEY, "status", "message"]
    with replacing(path) as file:
        pq.write_table(table, file, use_dictionary=labels, write_statistics=KEY)


def read_manifest(folder: Path) -> dict[str, Any]:
    """A folder's manifest, in today's format."""
    remedy = "give a folder that `optarena run` wrote"
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError as error:
        cause = f"cannot read {MANIFEST}: {error.strerror}"
        raise InputError(f"{folder} is not a results folder ({cause}); {remedy}") from None
    except ValueError as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {error}; restore it") from None
    if not isinstance(manifest, dict) or not {"format_version", "suite"} <= manifest.keys():
        raise InputError(f"{folder} is not a results folder (another program's); {remedy}")
    if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder} has format {manifest['format_version']}; upgrade optarena")
    try:
        return upgrade_manifest(manifest)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {error!r}; restore it") from None


def read_part(path: Path) -> pa.Table:
    """The rows in one file, in today's format."""
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read(use_threads=False)
        return upgrade_table(table).select(SCHEMA.names).cast(SCHEMA)
    except (OSError, ValueError, KeyError) as error:
        remedy = "delete it, and run again with --resume to replace its rows"
        raise InputError(f"{path} is damaged: {error}; {remedy}") from None


def concatenate(tables: list[pa.Table]) -> pa.Table:
    """Tables as one, without a copy."""
    return pa.concat_tables(tables) if tables else SCHEMA.empty_table()


def read_folder(folder: Path) -> tuple[pa.Table, dict[str, Any]]:
    """The rows and the manifest. A folder may be read while it is being written."""
    manifest = read_manifest(folder)
    table = without_repeats(concatenate([read_part(path) for path in parts(folder)]))
    suite = manifest["suite"]
    planned = sum(suite["problems"][case]["runs"] for _, case in suite["cells"])
    if table.num_rows < planned:  # A file may have been left out of a copy of the folder.
        manifest["complete"] = False
    return table, manifest
