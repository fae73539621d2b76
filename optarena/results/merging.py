"""Joins the results of several folders, where they were made under one protocol."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import stdtr

from optarena.errors import InputError
from optarena.plan.records import OBSERVED
from optarena.problem.probe import Probe
from optarena.results.cell import CellResults
from optarena.results.results import Results
from optarena.typing import Floats

_FREE = {"runs", "plugin", *OBSERVED}
"""Run i is the same however many follow it, and a new release need not change a problem."""
_DRAWN = ("x0", "optimum_value", "start_value")
_OUTCOME = ("evaluations", "best_value", "best_x", "curve")
_MOST_DIFFERENCES = 8
_FALSE_REFUSALS = 1e-5


def _shared_rows(a: CellResults, b: CellResults, column: str) -> tuple[Any, Any]:
    _, in_a, in_b = np.intersect1d(a["run"], b["run"], return_indices=True)
    return a[column][in_a], b[column][in_b]


def _differing(a: Mapping[str, Any], b: Mapping[str, Any]) -> list[str]:
    return [key for key in {**a, **b} if key not in _FREE and a.get(key) != b.get(key)]


def _differ_on_average(differences: Floats) -> bool:
    """Whether paired noisy values differ by more than chance allows, by Student's test."""
    known = differences[np.isfinite(differences)]
    if len(known) < 2 or not (error := known.std(ddof=1) / np.sqrt(len(known))):
        return False
    return bool(2 * stdtr(len(known) - 1, -abs(known.mean()) / error) < _FALSE_REFUSALS)


def _drawn_differently(ours: Sequence[CellResults], theirs: Sequence[CellResults]) -> str:
    """What shows that two problems with the same settings are not the same function, if any."""
    first, second = ours[0].case, theirs[0].case
    probes = [Probe(**case["probe"]) for case in (first, second) if case["probe"]]
    if len(probes) == 2 and (change := probes[1].change_from(probes[0])):
        return f"the objective has changed: {change}"
    for column in _DRAWN:
        a, b = (min(cells, key=lambda c: np.isnan(c[column]).mean()) for cells in (ours, theirs))
        x, y = _shared_rows(a, b, column)
        if column == "start_value" and any(probe.noisy is not False for probe in probes):
            is_same = not _differ_on_average(x - y)
        else:
            is_same = bool((np.isclose(x, y, rtol=1e-9, atol=0) | np.isnan(x) | np.isnan(y)).all())
        if not is_same:
            return f"the same runs have another {column}, so the code differs"
    return ""


def _check_protocols(a: Results, b: Results) -> None:
    places: dict[str, list[str]] = defaultdict(list)
    cases = {cell.place: cell.case for cell in a.cells}
    for place, case in {cell.place: cell.case for cell in b.cells}.items():
        if place not in cases:
            continue
        faults = [
            f"{key} is {cases[place].get(key)!r} in {a.folder} and {case.get(key)!r} in {b.folder}"
            for key in _differing(cases[place], case)
        ]
        if not faults and place in a.problems and place in b.problems:
            fault = _drawn_differently(a.problems[place], b.problems[place])
            faults = [fault] if fault else []
        for fault in faults:
            places[fault].append(f"{place[0]} {place[1]}-D")
    lines = [
        f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {fault}"
        for fault, names in places.items()
    ]
    limits = [results.manifest["suite"]["timeout"] for results in (a, b)]
    if limits[0] != limits[1] and any((c.status == "timeout").any() for c in a.cells + b.cells):
        lines.append(f"timeout is {limits[0]} in {a.folder} and {limits[1]} in {b.folder}")
    if len(lines) > _MOST_DIFFERENCES:
        lines[_MOST_DIFFERENCES:] = [f"and {len(lines) - _MOST_DIFFERENCES} more differences"]
    if lines:
        remedy = "Run them under one protocol, or give the problems different labels."
        raise InputError("\n  ".join([f"cannot merge {a.folder} and {b.folder}:", *lines, remedy]))


def _rival_labels(a: Results, b: Results) -> set[str]:
    """The labels that stand for one optimizer in `a` and for another in `b`."""
    ours, rivals = {cell.key: cell for cell in a.cells}, set()
    entries: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for cell in a.cells:
        entries[cell.key[0]].append(cell.entry)
    for cell in b.cells:
        label, twin = cell.key[0], ours.get(cell.key)
        if twin is None or twin.skipped or cell.skipped:
            # Entries with disjoint `only` lists share a label and may differ in their options.
            same = all(entry["name"] == cell.entry["name"] for entry in entries[label])
        else:
            same = not _differing(twin.entry, cell.entry) and all(
                np.array_equal(*_shared_rows(twin, cell, column), equal_nan=True)
                for column in _OUTCOME
            )
        if not same:
            rivals.add(label)
    return rivals


def _position(items: list[Any], item: Any) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def merge(parts: Sequence[Results]) -> Results:
    """One set of results from several. A run that two of them hold is kept once.

    A skipped cell gives way to one that ran.
    A label that means different optimizers in two folders gets each folder's name added to it.
    """
    rivals: set[str] = set()
    for a, b in combinations(parts, 2):
        _check_protocols(a, b)
        rivals |= _rival_labels(a, b)
    tags = [part.folder.absolute().name if part.folder else "" for part in parts]
    if len(set(tags)) < len(tags):
        tags = [str(part.folder) for part in parts]

    entries: list[Any] = []
    cases: dict[tuple[str, int], dict[str, Any]] = {}
    entry_of: dict[tuple[str, str, int], int] = {}
    held: dict[tuple[str, str, int], Any] = defaultdict(list)
    tables = []
    ran = {cell.key for part in parts for cell in part.cells if not cell.skipped}
    for part, tag in zip(parts, tags, strict=True):
        for cell in part.cells:
            if cell.skipped and cell.key in ran and cell.key[0] not in rivals:
                continue
            label = f"{cell.key[0]} [{tag}]" if cell.key[0] in rivals else cell.key[0]
            key = (label, *cell.place)
            entry_of.setdefault(key, _position(entries, {**cell.entry, "label": label}))
            case = cases.setdefault(cell.place, dict(cell.case))
            case["runs"] = max(case["runs"], cell.case["runs"])
            rows = cell.table.filter(~np.isin(cell["run"], held[key]))
            held[key] = np.union1d(held[key], cell["run"])
            tables.append(rows.set_column(0, "optimizer", pa.repeat(label, rows.num_rows)))
    column = {place: index for index, place in enumerate(cases)}
    suite = {
        **parts[0].manifest["suite"],
        "name": " + ".join(dict.fromkeys(part.name for part in parts)),
        "file": None,
        "source": None,
        "floors": [floor for part in parts for floor in part.manifest["suite"]["floors"]],
        "optimizers": entries,
        "problems": list(cases.values()),
        "cells": [[entry, column[key[1:]]] for key, entry in entry_of.items()],
    }
    manifest = {
        **parts[0].manifest,
        "complete": not any(part.partial for part in parts),
        "suite": suite,
        "merged": [{"folder": str(part.folder), **part.manifest} for part in parts],
    }
    return Results(pa.concat_tables(tables) if tables else parts[0]._table, manifest)
