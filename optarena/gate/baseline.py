"""The baseline file: JSON with a line for each fact, and nothing that varies between equal runs."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optarena.errors import InputError
from optarena.gate.compare import is_judged
from optarena.gate.objective import PROBES, Objectives
from optarena.gate.outcomes import MISHAPS, Key, Outcomes, cell_name, outcomes_of
from optarena.gate.protocol import Place, place_of, settings_of
from optarena.results import Results

FORMAT_VERSION = 1
_MARK = "optarena_baseline"
_REMAKE = "write it with `optarena baseline DIR --out FILE`"


@dataclass(frozen=True, eq=False)
class Baseline:
    """The runs that later ones are held to."""

    file: Path
    problems: dict[Place, dict[str, Any]]
    start_values: dict[Place, list[float | None]]
    cells: dict[Key, Outcomes]

    @property
    def judged(self) -> list[Outcomes]:
        """The cells that define success."""
        return [cell for key, cell in self.cells.items() if is_judged(self.problems[key[1:]])]


def _cell_record(key: Key, cell: Outcomes) -> dict[str, Any]:
    record = {"cell": key, "successes": cell.successes, "mishaps": cell.mishaps}
    if cell.successes:
        record["median_evaluations"] = float(np.median(cell.evaluations[cell.won]))
        record["evaluations"] = " ".join(map(str, cell.evaluations.tolist()))
    if cell.values is not None:
        values = cell.values[~cell.won]
        record["median_value"] = f"{np.median(values):.9g}"
        record["values"] = " ".join(f"{value:.9g}" for value in values.tolist())
    return {name: value for name, value in record.items() if value != {}}


def _read_cell(record: dict[str, Any], runs: int) -> Outcomes:
    evaluations = np.array(record.get("evaluations", "0 " * runs).split(), np.int64)
    missed, values = evaluations <= 0, None
    if len(evaluations) != runs or runs - missed.sum() != record["successes"]:
        raise ValueError(f"the runs of {cell_name(record['cell'])} do not add up")
    if missed.mean() > 0.5:
        values = np.full(runs, np.nan)
        values[missed] = np.array(record["values"].split(), float).reshape(missed.sum())
    mishaps = {status: int(count) for status, count in record.get("mishaps", {}).items()}
    return Outcomes(evaluations, values, mishaps)


def _lines(records: Iterator[dict[str, Any]]) -> str:
    def line(name: str, value: Any) -> str:
        return f'"{name}": {json.dumps(value, ensure_ascii=False, sort_keys=True)}'

    blocks = (",\n    ".join(line(*item) for item in record.items()) for record in records)
    return ",\n".join(f"  {{\n    {block}\n  }}" for block in blocks)


def _text(baseline: Baseline) -> str:
    problems = _lines(
        {"settings": baseline.problems[place], "start_values": baseline.start_values[place]}
        for place in sorted(baseline.problems)
    )
    cells = _lines(_cell_record(key, baseline.cells[key]) for key in sorted(baseline.cells))
    head = f'"{_MARK}": {FORMAT_VERSION}'
    return f'{{\n{head},\n"problems": [\n{problems}\n],\n"cells": [\n{cells}\n]\n}}\n'


def write_baseline(results: Results, file: str | os.PathLike[str]) -> Baseline:
    """Write or replace a baseline. Cells in which no run came to an orderly end are left out."""
    file, source = Path(file), results.folder or "the results"
    if results.partial:
        raise InputError(
            f"runs are missing from {source}; finish them with `optarena run --resume`"
        )
    found = {cell.key: (outcomes_of(cell), cell.case) for cell in results.cells}
    cells = {key: cell for key, (cell, _) in found.items() if cell.ran}
    if not cells:
        kinds = ", ".join(MISHAPS)
        raise InputError(f"every run in {source} is one of {kinds}; a baseline would guard nothing")
    problems = {key[1:]: settings_of(found[key][1]) for key in cells}
    objectives = Objectives(results)
    start_values = {
        place: [
            float(f"{v:.12g}") if np.isfinite(v) else None for v in objectives.start_values(place)
        ]
        for place in problems
    }
    baseline = Baseline(file, problems, start_values, cells)
    try:
        if file.exists() and (old := file.read_bytes()) and _MARK.encode() not in old[:200]:
            raise InputError(f"{file} is not a baseline and would be lost; choose another name")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_text(baseline).encode())
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    return baseline


def _parse(file: Path, data: dict[str, Any]) -> Baseline:
    problems, start_values, cells = {}, {}, {}
    for record in data["problems"]:
        settings = record["settings"]
        problems[place := place_of(settings)] = settings
        is_judged(settings)
        values = np.array(record["start_values"], float).reshape(min(PROBES, settings["runs"]))
        start_values[place] = values.tolist()
    for record in data["cells"]:
        optimizer, problem, dimension = record["cell"]
        cells[optimizer, problem, dimension] = _read_cell(
            record, problems[problem, dimension]["runs"]
        )
    if not cells:
        raise ValueError("it has no cells")
    return Baseline(file, problems, start_values, cells)


def read_baseline(file: str | os.PathLike[str]) -> Baseline:
    """Open a baseline. Raises `InputError` if it is missing, damaged or from a later release."""
    file = Path(file)
    try:
        data = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; {_REMAKE}") from None
    except ValueError as error:
        raise InputError(f"{file} is not a sound baseline: {error}; {_REMAKE}") from None
    if not isinstance(data, dict) or _MARK not in data:
        raise InputError(f"{file} is not a baseline; {_REMAKE}")
    if data[_MARK] != FORMAT_VERSION:
        raise InputError(f"{file} has format {data[_MARK]!r}; upgrade optarena")
    try:
        return _parse(file, data)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not a sound baseline: {fault}; {_REMAKE}") from None
