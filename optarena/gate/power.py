"""Whether a baseline could fail at all, and how small a fall in success it would catch."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from optarena.gate.baseline import Baseline
from optarena.gate.compare import Change, Criteria, Measure, changes
from optarena.gate.decision import POOLED_SHARE, SUCCESS_SHARE, decide
from optarena.gate.outcomes import Outcomes
from optarena.gate.pooling import group_of
from optarena.results import CellKey
from optarena.typing import Floats

POWER = 0.8
FIVE_POINTS = 0.05
_DROPS = np.arange(1, 201) / 200
_WORST_GROWTH = 1e6
"""A tolerance that lets final gaps grow this many times is taken to let everything pass."""


def _worst_cases(baseline: Baseline, key: CellKey) -> tuple[Outcomes, Outcomes]:
    """A cell whose runs all fail badly, and one whose successes all take the whole budget."""
    old, standard = baseline.cells[key], baseline.standards[key[1:]]
    gaps = np.zeros(len(old)) if old.values is None else np.nan_to_num(old.values, posinf=np.inf)
    with np.errstate(over="ignore"):
        gaps = _WORST_GROWTH * np.maximum(gaps, standard.least_gap)
    broken = replace(old, evaluations=np.zeros_like(old.evaluations), values=gaps)
    budget = baseline.problems[key[1:]]["budget"]
    slow = replace(old, evaluations=np.where(old.won, budget, 0))
    if old.evaluations_to_end is not None:
        slow = replace(slow, evaluations_to_end=np.where(old.evaluations_to_end, budget, 0))
    return broken, slow


def can_fail(baseline: Baseline, criteria: Criteria) -> bool:
    """Whether the tests would fail the worst that could happen to any one optimizer."""

    def tests(key: CellKey, new: Outcomes) -> list[Change]:
        return list(changes(key, baseline.standards[key[1:]], baseline.cells[key], new))

    unchanged = {key: tests(key, cell) for key, cell in baseline.cells.items()}
    for optimizer in dict.fromkeys(key[0] for key in baseline.cells):
        own = [key for key in baseline.cells if key[0] == optimizer]
        others = [test for key in unchanged if key[0] != optimizer for test in unchanged[key]]
        for cells in zip(*(_worst_cases(baseline, key) for key in own), strict=True):
            worst = [test for key, new in zip(own, cells, strict=True) for test in tests(key, new)]
            decisions = decide([*worst, *others], baseline.problems, criteria)
            if any(direction == "worse" for _, direction, _ in decisions):
                return True
    return False


def why_it_cannot_fail(baseline: Baseline, criteria: Criteria) -> str:
    """The cause and the remedy if no change in the results could fail the tests, or else ''."""
    if can_fail(baseline, criteria):
        return ""
    if can_fail(baseline, Criteria(level=criteria.level)):
        return "its tolerances let every change pass; lower them"
    if any(cell.period or len(cell) == 1 for cell in baseline.cells.values()):
        return (
            "its cells have too few distinct runs for any change to be significant, since copies"
            " of a deterministic run count once; add `floors` to the suite, which hold each cell"
            " to its success exactly (with no known optimum, give `success: {value: V}`), or add"
            " problems or runs from random starts"
        )
    return (
        f"no change in so few runs could be significant at the level {criteria.level:g};"
        " raise `runs` and write a new baseline, or add `floors` to the suite"
    )


def runs_needed(rate: ArrayLike, drop: ArrayLike, level: float, tolerance: float) -> Floats:
    """The runs with which one test at this level catches a drop with `POWER`; infinite if none.

    This is Connor's (1987) formula with a continuity correction. It takes the runs before and
    after to be independent, which pairing only improves on.
    """
    rate, drop = np.asarray(rate, float), np.asarray(drop, float)
    discordant = rate * (1 - rate + drop) + (1 - rate) * (rate - drop)
    margin = drop - tolerance
    with np.errstate(all="ignore"):
        scatter = ndtri(POWER) * np.sqrt(np.maximum(discordant - drop**2, 0))
        reach = scatter - ndtri(level) * np.sqrt(discordant)
        significant = ((reach + np.sqrt(reach**2 + 4 * drop)) / (2 * drop)) ** 2
        needed = np.ceil(np.maximum(significant, (scatter / margin) ** 2))
    return np.where((drop <= rate) & (margin > 0), needed, np.inf)


def _caught(drops: Floats, where: str, things: str) -> str:
    """A sentence on the least fall that is caught in each of some cells or optimizers."""
    seen = 100 * drops[np.isfinite(drops)]
    if not len(seen):
        return f"{where}, these runs are too few to be sure of catching any fall in success."
    span = " to ".join(dict.fromkeys(f"{drop:g}" for drop in (seen.min(), seen.max())))
    text = f"{where}, this suite catches a fall in success of {span} points"
    text += f" with at least {POWER:.0%} power"
    if missed := len(drops) - len(seen):
        text += f"; for {missed:,} of {len(drops):,} {things} it is sure of none"
    return f"{text}."


@dataclass(frozen=True)
class Sensitivity:
    """The least falls in success rate that the tests catch, as shares of the runs."""

    drops: Floats
    """For each cell with successes, the least fall that it catches; infinite if none."""
    pooled_drops: Floats
    """The same for each optimizer with several cells, if every one of them falls so far."""
    runs_for_five_points: float
    """The runs that catch five points in each cell without copies; infinite if none could."""

    def __str__(self) -> str:
        sentences = [_caught(self.drops, "In one cell alone", "cells")]
        if np.isfinite(runs := self.runs_for_five_points):
            sentences.append(f"Catching five points takes {runs:,.0f} runs a cell.")
        if len(self.pooled_drops):
            sentences.append(
                _caught(self.pooled_drops, "In all of an optimizer's cells at once", "optimizers")
            )
        return " ".join(sentences)


def _pooled_drops(
    cells: Mapping[CellKey, Outcomes], baseline: Baseline, level: float, tolerance: float
) -> Iterator[float]:
    """Each optimizer's least fall, if the cells of a group move as one, which is the worst case."""
    for optimizer in dict.fromkeys(key[0] for key in cells):
        own = {key: cell for key, cell in cells.items() if key[0] == optimizer}
        rates = np.array([cell.successes / len(cell) for cell in own.values()])
        if len(own) < 2 or not rates.any():
            continue
        # The error of the mean rate is that of one cell with this many runs.
        errors: dict[Hashable, float] = defaultdict(float)
        for key, cell in own.items():
            group = group_of(baseline.problems[key[1:]], cell.samples)
            errors[group] += cell.samples**-0.5 / len(own)
        runs = round(1 / sum(error**2 for error in errors.values()))
        mean_drops = np.minimum(_DROPS[:, None], rates).mean(axis=1).clip(max=rates.mean())
        caught = runs_needed(rates.mean(), mean_drops, level, tolerance) <= runs
        yield float(_DROPS[caught].min(initial=np.inf))


def sensitivity(baseline: Baseline, criteria: Criteria) -> Sensitivity | None:
    """How small a fall in success a baseline's tests catch; None if no tested run succeeded."""
    standards = baseline.standards
    tested = {key: cell for key, cell in baseline.cells.items() if standards[key[1:]].has_success}
    cells = [cell for cell in tested.values() if cell.successes]
    if not cells:
        return None
    tolerance = criteria.success_tolerance
    pooled = sum(count > 1 for count in Counter(key[0] for key in baseline.cells).values())
    level = criteria.level * SUCCESS_SHARE / len(tested)
    pooled_drops: list[float] = []
    if pooled:
        level *= 1 - POOLED_SHARE
        pooled_tests = 2 * len(get_args(Measure)) * pooled
        pooled_level = criteria.level * POOLED_SHARE / pooled_tests
        pooled_drops += _pooled_drops(tested, baseline, pooled_level, tolerance)

    rates = np.array([[cell.successes / len(cell)] for cell in cells])
    caught = runs_needed(rates, _DROPS, level, tolerance) <= [[cell.samples] for cell in cells]
    five = runs_needed(rates[[not cell.period for cell in cells]], FIVE_POINTS, level, tolerance)
    return Sensitivity(
        np.where(caught, _DROPS, np.inf).min(axis=1),
        np.array(pooled_drops),
        max(five[np.isfinite(five)], default=np.inf),
    )
