"""Joins the results of several folders, where they were made under one protocol."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import stdtr

from optarena.problem.probe import Probe
from optarena.results.cell import CellKey, CellResults, Place
from optarena.results.results import Results
from optarena.results.settings import differing_settings, refuse_differences
from optarena.typing import Floats

_DRAWN = ("x0", "optimum_value", "start_value")
_OUTCOME = ("evaluations", "best_value", "best_x", "curve")
_FALSE_REFUSALS = 1e-5
"""The chance that noise alone makes the start values of one function look different."""


def _shared_rows(a: CellResults, b: CellResults, column: str) -> tuple[Any, Any]:
    _, in_a, in_b = np.intersect1d(a["run"], b["run"], return_indices=True)
    return a[column][in_a], b[column][in_b]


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


def _differences(a: Results, b: Results) -> Iterator[tuple[Place | None, str]]:
    """Each way in which the protocols of two folders differ, with the problem that it is on."""
    cases = {cell.place: cell.case for cell in a.cells}
    for place, case in {cell.place: cell.case for cell in b.cells}.items():
        if place not in cases:
            continue
        ran_in_both = place in a.problems and place in b.problems
        # Run i is the same however many follow it, so the number of runs may differ.
        if settings := list(differing_settings(cases[place], case, ignore="runs")):
            for name, ours, theirs in settings:
                yield place, f"{name} is {ours!r} in {a.folder} and {theirs!r} in {b.folder}"
        elif cases[place]["checkpoints"] != case["checkpoints"]:
            yield place, "the curves were recorded at different checkpoints"
        elif ran_in_both and (sign := _drawn_differently(a.problems[place], b.problems[place])):
            yield place, sign
    limits = [results.manifest["suite"]["timeout"] for results in (a, b)]
    if limits[0] != limits[1] and any((c.status == "timeout").any() for c in a.cells + b.cells):
        yield None, f"timeout is {limits[0]} in {a.folder} and {limits[1]} in {b.folder}"
    ours, theirs = (results.manifest["targets"] for results in (a, b))
    if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=1e-9, atol=0):
        yield None, "the hits were recorded at different targets"


def _ambiguous_labels(a: Results, b: Results) -> set[str]:
    """The labels that stand for one optimizer in `a` and for another in `b`."""
    ours, ambiguous = {cell.key: cell for cell in a.cells}, set()
    entries: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for cell in a.cells:
        entries[cell.optimizer].append(cell.entry)
    for cell in b.cells:
        label, other = cell.optimizer, ours.get(cell.key)
        if other is None or other.skipped or cell.skipped:
            # Entries with disjoint `only` lists share a label and may differ in their options.
            same = all(entry["name"] == cell.entry["name"] for entry in entries[label])
        else:
            # A new release of its plugin need not change an optimizer, so the rows decide.
            same = {**other.entry, "plugin": None} == {**cell.entry, "plugin": None} and all(
                np.array_equal(*_shared_rows(other, cell, column), equal_nan=True)
                for column in _OUTCOME
            )
        if not same:
            ambiguous.add(label)
    return ambiguous


def _position(items: list[Any], item: Any) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def merge(parts: Sequence[Results]) -> Results:
    """One set of results from several. A run that two of them hold is kept once.

    A skipped cell gives way to one that ran.
    A label that means different optimizers in two folders gets each folder's name added to it.
    """
    ambiguous: set[str] = set()
    for a, b in combinations(parts, 2):
        remedy = "Run them under one protocol, or give the problems different labels."
        refuse_differences(f"cannot merge {a.folder} and {b.folder}:", _differences(a, b), remedy)
        ambiguous |= _ambiguous_labels(a, b)
    tags = [part.folder.absolute().name if part.folder else "" for part in parts]
    if len(set(tags)) < len(tags):
        tags = [str(part.folder) for part in parts]

    entries: list[Any] = []
    cases: dict[Place, dict[str, Any]] = {}
    entry_of: dict[CellKey, int] = {}
    held: dict[CellKey, Any] = defaultdict(list)
    tables = []
    ran = {cell.key for part in parts for cell in part.cells if not cell.skipped}
    for part, tag in zip(parts, tags, strict=True):
        for cell in part.cells:
            if cell.skipped and cell.key in ran and cell.optimizer not in ambiguous:
                continue
            label = f"{cell.optimizer} [{tag}]" if cell.optimizer in ambiguous else cell.optimizer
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
