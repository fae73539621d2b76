"""What the COCO and IOHprofiler formats share: numbered functions, and each run's improvements."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optarena.errors import InputError
from optarena.plugin.registry import registry
from optarena.results import CellResults, Place
from optarena.results.files import file_stems, write_csv
from optarena.typing import Floats

NO_VALUE = 1e300
"""Stands for a failed run's score, since neither format has an infinity that all readers take."""
FIRST_OWN_ID = 1001
"""Other problems are numbered from here, so that no reader matches them to COCO's own data."""


@dataclass(frozen=True)
class Function:
    """One optimizer's cells on one function, which share an index file."""

    folder: Path
    number: int
    cells: list[CellResults]


def _coco_number(case: Mapping[str, Any]) -> int | None:
    """The number that a problem's plugin gives it in COCO, unless the suite altered the problem."""
    if case["plugin"] and not (case["noise"] or case["rotate"] or case["shift"]):
        with suppress(InputError):  # The plugin may have been removed since the run.
            return registry().problems.find(case["name"]).spec.coco_number
    return None


def _numbers(cells: Sequence[CellResults]) -> dict[Place, int]:
    """A number for each problem: COCO's, for the first to claim it in a dimension, or a new one."""
    numbers: dict[Place, int] = {}
    own, fresh = dict[str, int](), count(FIRST_OWN_ID)
    taken = set()
    for (label, dimension), case in {cell.place: cell.case for cell in cells}.items():
        number = _coco_number(case)
        if number is None or (number, dimension) in taken:
            number = own[label] = own.get(label) or next(fresh)
        taken.add((number, dimension))
        numbers[label, dimension] = number
    return numbers


def lay_out(cells: Sequence[CellResults], out: Path) -> list[Function]:
    """Make a folder for each optimizer, and `index.csv`, which says what is where."""
    if out.is_file() or (out.exists() and any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; remove it, or choose another name")
    labels = list(dict.fromkeys(cell.optimizer for cell in cells))
    folders, numbers = dict(zip(labels, file_stems(labels), strict=True)), _numbers(cells)
    groups: dict[tuple[str, int], list[CellResults]] = defaultdict(list)
    for cell in cells:
        groups[folders[cell.optimizer], numbers[cell.place]].append(cell)
    for folder, number in groups:
        (out / folder / f"data_f{number}").mkdir(parents=True)
    index = [(*cell.key, *group) for group, members in groups.items() for cell in members]
    columns = ["optimizer", "problem", "dimension", "folder", "function_id"]
    write_csv(pd.DataFrame(index, columns=columns), out / "index.csv")
    return [Function(out / folder, number, found) for (folder, number), found in groups.items()]


def _held_scores(cell: CellResults) -> tuple[Floats, Floats]:
    """Each run's records in order: the evaluations, and the worst score that it had from then on.

    Readers take a score to stand for the rest of the run, so one that was later lost must not show.
    """
    counts, scores = cell.records()
    if cell.scoring.optimum_known:
        scores = scores - np.nan_to_num(cell.reference)[:, None]
        scores = np.maximum(scores, cell.scoring.score_error)
    order = np.lexsort((-scores, counts))
    counts, scores = np.take_along_axis(counts, order, 1), np.take_along_axis(scores, order, 1)
    scores = np.maximum.accumulate(scores[:, ::-1], axis=1)[:, ::-1]
    if cell.scoring.can_lose and cell.scoring.optimum_known:
        # A target can be lost between two records, which only the time of its hit shows.
        for target, hits in zip(cell.scoring.targets, cell.hits.T, strict=True):
            scores = np.where((counts < hits[:, None]) & (scores <= target), 1.001 * target, scores)
    return counts, np.minimum(scores, NO_VALUE)


def improvements(cell: CellResults) -> Iterator[list[tuple[int, float]]]:
    """For each run, (evaluations, best score) at 1, at each recorded improvement and at its end."""
    counts, scores = _held_scores(cell)
    last = counts[:, -1:]
    keep = np.ones_like(counts, bool)
    keep[:, 1:] = (counts[:, 1:] > counts[:, :-1]) & (
        (scores[:, 1:] < scores[:, :-1]) | (counts[:, 1:] == last)
    )
    for run_counts, run_scores, kept in zip(counts, scores, keep, strict=True):
        pairs = run_counts[kept].astype(np.int64).tolist(), run_scores[kept].tolist()
        yield list(zip(*pairs, strict=True))
