"""The paired tests of one cell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import stdtrit

from optarena.analysis.stats import sign_test, wilcoxon
from optarena.errors import InputError
from optarena.gate.outcomes import SAME_GAP, Outcomes
from optarena.gate.standard import Standard
from optarena.results import CellKey
from optarena.typing import Floats, Mask

Measure: TypeAlias = Literal["success", "evaluations", "value"]

_HUGE = 1e300


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """A change fails when it is both significant at `level` and beyond its tolerance."""

    level: float = 0.01
    """The most that the chance of a false alarm may be, for the whole suite."""
    success_tolerance: float = 0.02
    """The fall in a success rate that is let through: 0.02 is two points."""
    evaluations_tolerance: float = 0.2
    """The rise in evaluations to success that is let through: 0.2 is 20%."""
    value_tolerance: float = 0.2
    """The rise in final regret that is let through: 0.2 is 20%."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value = getattr(self, name)
            allowed, remedy = {
                "level": (0 < value <= 0.5, "a chance above 0 and at most 0.5, such as 0.01"),
                "success_tolerance": (0 <= value <= 1, "0 to 1, such as 0.05 for five points"),
            }.get(name, (value >= 0, "0 or more, such as 0.2 for 20%"))
            if not allowed:
                raise InputError(f"the {name.replace('_', ' ')} is {value}; use {remedy}")

    def tolerance(self, measure: Measure) -> float:
        """The tolerance on the scale of `Change.harm`."""
        tolerance: float = getattr(self, f"{measure}_tolerance")
        return tolerance if measure == "success" else math.log1p(tolerance)


@dataclass(frozen=True, eq=False)
class Change:
    """How one measure of one cell moved."""

    key: CellKey
    measure: Measure
    before: float
    after: float
    """Success rates, or medians over the runs that were compared."""
    effect: float
    """The difference in success rate, or the mean log ratio of the paired runs."""
    interval: tuple[float, float]
    """A 95% interval for `effect`."""
    harm: float
    """The size of the change that is compared with the tolerance. It is positive when worse."""
    p_worse: float
    p_better: float
    steps: Floats
    """How much worse each distinct run got, on the scale of `harm`, or NaN if not compared."""

    @cached_property
    def moved(self) -> bool:
        """Whether any run changed."""
        return bool((np.abs(self.steps) > 0).any())

    @property
    def worst_run(self) -> int:
        """The run that got worse by the most."""
        return int(np.nanargmax(self.steps))


def _success(key: CellKey, won: Mask) -> Change:
    """Compare successes, shaped (2, runs)."""
    steps = won[0].astype(float) - won[1]
    runs, losses, gains = len(steps), int((steps > 0).sum()), int((steps < 0).sum())
    # Bonett and Price (2012): Wald's interval with one more pair of each discordant kind.
    centre = (gains - losses) / (runs + 2)
    half = 1.96 * math.sqrt(((gains + losses + 2) / (runs + 2) - centre**2) / (runs + 2))
    return Change(
        key,
        "success",
        before=float(won[0].mean()),
        after=float(won[1].mean()),
        effect=(gains - losses) / runs,
        interval=(max(centre - half, -1.0), min(centre + half, 1.0)),
        harm=(losses - gains) / runs,
        p_worse=float(sign_test(losses, gains, "less")),
        p_better=float(sign_test(losses, gains, "greater")),
        steps=steps,
    )


def _cost(key: CellKey, measure: Measure, shown: Floats, costs: Floats, has: Mask) -> Change:
    """Compare positive costs, shaped (2, runs), on the runs that have one before and after."""
    runs = np.flatnonzero(has.all(axis=0))
    steps = np.full(has.shape[1], np.nan)
    old, new = np.log(costs[:, runs])
    steps[runs] = paired = new - old
    effect, half = float(paired.mean()), math.inf
    if len(runs) > 1:
        half = stdtrit(len(runs) - 1, 0.975) * paired.std(ddof=1) / math.sqrt(len(runs))
    # An optimizer that adds late successes raises the mean of its successes, and one that rescues
    # its mildest failures raises the mean of the rest. Neither is worse. So the change must also
    # show between equal numbers of the quickest successes, or of the worst failures.
    count = int(has.sum(axis=1).min())
    ends = slice(count) if measure == "evaluations" else slice(-count, None)
    old_end, new_end = (np.log(np.sort(costs[i, has[i]])[ends]).mean() for i in (0, 1))
    return Change(
        key,
        measure,
        *np.median(shown[:, runs], axis=1).tolist(),
        effect=effect,
        interval=(effect - half, effect + half),
        # This is the smaller of the two changes, or 0 if their signs differ.
        harm=sorted([0.0, effect, float(new_end - old_end)])[1],
        p_worse=wilcoxon(new, old, "greater"),
        p_better=wilcoxon(new, old, "less"),
        steps=steps,
    )  # type: ignore[misc]


def _positive_gaps(gaps: Floats, standard: Standard) -> Floats:
    """Final gaps, shaped (2, runs), as positive finite numbers."""
    if standard.reference is not None:
        # The reference may be the old run's own value. Measuring from the new run's where that is
        # lower treats the two alike.
        gaps = gaps - np.fmin.reduce(gaps.clip(-_HUGE), axis=0, initial=0.0)
    # A run with no answer counts as ten times the worst one that has.
    worst = np.max(gaps[np.isfinite(gaps)], initial=standard.least_gap)
    return gaps.clip(standard.least_gap, 10 * min(worst, _HUGE))


def _evaluations(old: Outcomes, new: Outcomes) -> Floats:
    """Evaluations to success, shaped (2, runs), with 0 for none.

    Two runs that miss a goal and end at the same value, as in one local minimum, have instead the
    evaluations that they took to get there.
    """
    counts = np.array([old.evaluations, new.evaluations], float)
    if old.evaluations_to_end is None or new.evaluations_to_end is None:
        return counts
    low, high = np.sort(np.array([old.values, new.values]), axis=0)
    same = high / (1 + SAME_GAP) <= low
    return np.where(same, [old.evaluations_to_end, new.evaluations_to_end], counts)


def changes(key: CellKey, standard: Standard, old: Outcomes, new: Outcomes) -> Iterator[Change]:
    """The tests that apply to a cell. Pairs of runs that are copies of each other count once."""
    samples = max(old.samples, new.samples)
    counts = _evaluations(old, new)[:, :samples]
    succeeds_more = False
    if standard.has_success:
        # The run that set a goal reaches it for that reason alone. Counting it as beaten by a new
        # run that ends clearly lower gives the two the same chance.
        won = np.array([old.won & np.logical_not(new.surpassed), new.won])[:, :samples]
        yield (success := _success(key, won))
        succeeds_more = success.p_better < 0.05
    if (counts > 0).all(axis=0).any():
        yield _cost(key, "evaluations", counts, counts, counts > 0)
    # A cell that succeeds significantly more often cannot fail by how its other runs end.
    if old.values is not None and new.values is not None and not succeeds_more:
        gaps = np.array([old.values, new.values])[:, :samples]
        if (has := ~np.isnan(gaps)).all(axis=0).any():
            unit = 1.0 if standard.reference is None else np.resize(standard.tolerance, samples)
            yield _cost(key, "value", gaps * unit, _positive_gaps(gaps, standard), has)
