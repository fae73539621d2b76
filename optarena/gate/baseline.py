"""The baseline file: JSON with a line for each fact, and nothing that varies between equal runs."""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from optarena.errors import InputError
from optarena.gate.migrations import FORMAT_VERSION, MARK, upgrade_baseline
from optarena.gate.objective import STARTS, Fingerprint, fingerprint_of_runs
from optarena.gate.outcomes import FAILED_STATUSES, Outcomes, gaps_kept, outcomes_of
from optarena.gate.standard import Standard, least_regret, standard_of
from optarena.problem.probe import Probe
from optarena.results import CellKey, Place, Results, Scoring
from optarena.results.files import is_stream, write_file, writing_to
from optarena.results.settings import place_of, settings_of
from optarena.results.wording import cell_name
from optarena.typing import Floats

_REMAKE = "write it with `optarena baseline DIR --out FILE`"


@dataclass(frozen=True, eq=False)
class Baseline:
    """The runs that later ones are held to."""

    file: Path
    problems: dict[Place, dict[str, Any]]
    standards: dict[Place, Standard]
    fingerprints: dict[Place, Fingerprint]
    cells: dict[CellKey, Outcomes]

    def without(self, left_out: Collection[CellKey]) -> "Baseline":
        """The baseline less some cells, and less the problems that have no others."""
        cells = {key: cell for key, cell in self.cells.items() if key not in left_out}
        problems = {key[1:]: self.problems[key[1:]] for key in cells}
        return replace(self, problems=problems, cells=cells)


def _each_run(values: Floats | float) -> str:
    """A value for each run with all its digits, or one value if they are all the same."""
    words = [repr(value) for value in np.atleast_1d(values).tolist()]
    return words[0] if len(set(words)) == 1 else " ".join(words)


def _problem_record(baseline: Baseline, place: Place) -> dict[str, Any]:
    standard, fingerprint = baseline.standards[place], baseline.fingerprints[place]
    starts = [float(f"{v:.12g}") if np.isfinite(v) else None for v in fingerprint.start_values]
    record: dict[str, Any] = {"settings": baseline.problems[place], "start_values": starts}
    if probe := fingerprint.probe:
        record["probe"] = {"values": probe.values, "stated_noisy": probe.stated_noisy}
    record["success"] = standard.success
    if standard.reference is not None:
        record["reference"] = _each_run(standard.reference)
        record["tolerance"] = _each_run(standard.tolerance)
    if standard.noisy:
        record["noisy_scores"] = True
    return record


def _read_standard(record: dict[str, Any]) -> Standard:
    settings, success = record["settings"], record["success"]
    if success not in ("rule", "goal", "none"):
        raise ValueError(f"success is {success!r}")
    if "reference" not in record and success != "goal":
        return Standard(success, None, least_regret(Scoring(settings)))
    reference, tolerance = (
        np.broadcast_to(np.array(record[name].split(), float), settings["runs"])
        for name in ("reference", "tolerance")
    )
    return Standard(success, reference, tolerance, record.get("noisy_scores", False))


def _read_fingerprint(record: dict[str, Any]) -> Fingerprint:
    settings = record["settings"]
    starts = np.array(record["start_values"], float).reshape(min(STARTS, settings["runs"]))
    probe = Probe(**record["probe"]) if "probe" in record else None
    return Fingerprint(starts, probe, bool(settings["noisy"]))


def _cell_record(key: CellKey, cell: Outcomes) -> dict[str, Any]:
    record: dict[str, Any] = {"cell": key, "successes": cell.successes}
    if cell.failures:
        record["mishaps"] = cell.failures
    if cell.period:
        record["distinct_runs"] = cell.period
    if cell.successes:
        record["median_evaluations"] = float(np.median(cell.evaluations[cell.won]))
        record["evaluations"] = " ".join(map(str, cell.evaluations.tolist()))
    if cell.values is not None:
        values = cell.values[~np.isnan(cell.values)]
        record["median_value"] = f"{np.median(values):.9g}"
        record["values"] = " ".join(f"{value:.9g}" for value in values.tolist())
    if cell.evaluations_to_end is not None:
        record["evaluations_to_end"] = " ".join(map(str, cell.evaluations_to_end.tolist()))
    return record


def _read_cell(record: dict[str, Any], runs: int, standard: Standard) -> Outcomes:
    evaluations = np.array(record.get("evaluations", "0 " * runs).split(), np.int64)
    won, period = evaluations > 0, record.get("distinct_runs")
    if (
        len(won) != runs
        or won.sum() != record["successes"]
        or period not in (None, *range(1, runs))
    ):
        raise ValueError(f"the runs of {cell_name(record['cell'])} do not add up")
    values = to_end = None
    if (kept := gaps_kept(won, standard)).any():
        values = np.full(runs, np.nan)
        values[kept] = np.array(record["values"].split(), float).reshape(kept.sum())
        if "evaluations_to_end" in record:
            to_end = np.array(record["evaluations_to_end"].split(), np.int64).reshape(runs)
    failures = {status: int(count) for status, count in record.get("mishaps", {}).items()}
    return Outcomes(evaluations, values, failures, period, evaluations_to_end=to_end)


def _lines(records: Iterator[dict[str, Any]]) -> str:
    def line(name: str, value: Any) -> str:
        return f'"{name}": {json.dumps(value, ensure_ascii=False, sort_keys=True)}'

    blocks = (",\n    ".join(line(*item) for item in record.items()) for record in records)
    return ",\n".join(f"  {{\n    {block}\n  }}" for block in blocks)


def _text(baseline: Baseline) -> str:
    problems = _lines(_problem_record(baseline, place) for place in sorted(baseline.problems))
    cells = _lines(_cell_record(key, baseline.cells[key]) for key in sorted(baseline.cells))
    head = f'"{MARK}": {FORMAT_VERSION}'
    return f'{{\n{head},\n"problems": [\n{problems}\n],\n"cells": [\n{cells}\n]\n}}\n'


def _baseline_of(results: Results, file: Path) -> Baseline:
    baseline = Baseline(file, {}, {}, {}, {})
    for place, cells in results.problems.items():
        standard = standard_of(cells[0])
        found = {cell.key: outcomes_of(cell, standard) for cell in cells}
        if ran := {key: outcomes for key, outcomes in found.items() if outcomes.ran}:
            baseline.problems[place] = settings_of(cells[0].case)
            baseline.standards[place] = standard
            baseline.fingerprints[place] = fingerprint_of_runs(cells)
            baseline.cells.update(ran)
    return baseline


def write_baseline(results: Results, file: str | os.PathLike[str]) -> Baseline:
    """Write or replace a baseline file, without the cells whose runs all failed or were skipped."""
    file, source = Path(file), results.folder or "the results"
    if results.partial or any(len(cell) < cell.case["runs"] for cell in results.cells):
        raise InputError(
            f"runs are missing from {source}; finish them with `optarena run --resume`"
        )
    baseline = _baseline_of(results, file)
    if not baseline.cells:
        kinds = ", ".join(FAILED_STATUSES)
        raise InputError(f"every run in {source} is one of {kinds}; a baseline would guard nothing")
    with writing_to(file):
        old = file.read_bytes() if file.exists() and not is_stream(file) else b""
    if old and MARK.encode() not in old[:200]:
        raise InputError(f"{file} is not a baseline and would be lost; choose another name")
    write_file(file, _text(baseline).encode())
    return baseline


def _parse(file: Path, data: dict[str, Any]) -> Baseline:
    baseline = Baseline(file, {}, {}, {}, {})
    for record in data["problems"]:
        place = place_of(record["settings"])
        baseline.problems[place] = settings_of(record["settings"])
        baseline.standards[place] = _read_standard(record)
        baseline.fingerprints[place] = _read_fingerprint(record)
    for record in data["cells"]:
        optimizer, problem, dimension = record["cell"]
        runs = baseline.problems[problem, dimension]["runs"]
        standard = baseline.standards[problem, dimension]
        baseline.cells[optimizer, problem, dimension] = _read_cell(record, runs, standard)
    if not baseline.cells:
        raise ValueError("it has no cells")
    return baseline


def read_baseline(file: str | os.PathLike[str]) -> Baseline:
    """Open a baseline. Raises `InputError` if it is missing, damaged or from a later release."""
    file = Path(file)
    try:
        data = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; {_REMAKE}") from None
    except ValueError as error:
        raise InputError(f"{file} is not a sound baseline: {error}; {_REMAKE}") from None
    if not isinstance(data, dict) or MARK not in data:
        raise InputError(f"{file} is not a baseline; {_REMAKE}")
    if data[MARK] not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{file} has format {data[MARK]!r}; upgrade optarena")
    try:
        return _parse(file, upgrade_baseline(data))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not a sound baseline: {fault}; {_REMAKE}") from None
