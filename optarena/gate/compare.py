"""The paired tests, and the rule that turns a suite of them into verdicts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import stdtrit

from optarena.errors import InputError
from optarena.gate.outcomes import Key, Outcomes
from optarena.protocols import Floats, Mask
from optarena.results.cell import PRECISION
from optarena.stats import holm, sign_test, wilcoxon

Measure: TypeAlias = Literal["success", "evaluations", "value"]

SUCCESS_SHARE = 2 / 3
"""The share of the level that the tests of success get. They have the least to go on."""
_VALUE_RESOLUTION = 1e-6
"""Single precision, and so another CPU, can move a value by a tenth of this share of its size."""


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


@dataclass(frozen=True)
class Change:
    """How one measure of one cell moved."""

    key: Key
    measure: Measure
    before: float
    after: float
    """Success rates, or medians over the runs that were compared."""
    effect: float
    """The difference in success rate, or the mean log ratio of the paired runs."""
    interval: tuple[float, float]
    """A 95% interval for `effect`."""
    harm: float
    """What is held against the tolerance: positive when worse."""
    p_worse: float
    p_better: float
    worst_run: int


def _success(key: Key, old: Outcomes, new: Outcomes) -> Change:
    runs, lost = len(old), old.won & ~new.won
    losses, gains = int(lost.sum()), int((new.won & ~old.won).sum())
    # Bonett and Price (2012): Wald's interval with one more pair of each discordant kind.
    centre = (gains - losses) / (runs + 2)
    half = 1.96 * math.sqrt(((gains + losses + 2) / (runs + 2) - centre**2) / (runs + 2))
    return Change(
        key,
        "success",
        before=old.successes / runs,
        after=new.successes / runs,
        effect=(gains - losses) / runs,
        interval=(max(centre - half, -1.0), min(centre + half, 1.0)),
        harm=(losses - gains) / runs,
        p_worse=float(sign_test(losses, gains, "less")),
        p_better=float(sign_test(losses, gains, "greater")),
        worst_run=int(lost.argmax()),
    )


def _cost(key: Key, measure: Measure, shown: Floats, costs: Floats, has: Mask) -> Change:
    """Compare positive costs, shaped (2, runs), on the runs that have one before and after."""
    runs = np.flatnonzero(has.all(axis=0))
    old, new = np.log(costs[:, runs])
    steps = new - old
    effect, half = float(steps.mean()), math.inf
    if len(runs) > 1:
        half = stdtrit(len(runs) - 1, 0.975) * steps.std(ddof=1) / math.sqrt(len(runs))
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
        harm=sorted([0.0, effect, float(new_end - old_end)])[1],
        p_worse=wilcoxon(new, old, "greater"),
        p_better=wilcoxon(new, old, "less"),
        worst_run=int(runs[steps.argmax()]),
    )  # type: ignore[misc]


def _gaps(values: Floats, problem: Mapping[str, Any]) -> Floats:
    """Regrets, or else distances from the best value of either side, as positive finite numbers."""
    finite = values[np.isfinite(values)]
    best, least, rule = 0.0, PRECISION, problem["success"]
    if not problem["known_value"] and len(finite):
        best = finite.min()
        least = max(least * min(1.0, np.abs(finite).max()), _VALUE_RESOLUTION * abs(best), 1e-300)
    elif rule["measure"] == "regret":
        least = min(least, max(rule["threshold"], 1e-16))
    # A run with no answer counts as ten times the worst one that has.
    gaps: Floats = np.clip(values - best, least, 10 * np.max(finite - best, initial=least))
    return gaps


def is_judged(problem: Mapping[str, Any]) -> bool:
    """Whether a problem's settings define success."""
    known = {"regret": problem["known_value"], "distance": problem["known_point"], "value": True}
    return bool(known[problem["success"]["measure"]])


def changes(key: Key, problem: Mapping[str, Any], old: Outcomes, new: Outcomes) -> Iterator[Change]:
    """The tests that apply to a cell."""
    won = np.array([old.won, new.won])
    if is_judged(problem):
        yield (success := _success(key, old, new))
        if won.all(axis=0).any():
            counts = np.array([old.evaluations, new.evaluations], float)
            yield _cost(key, "evaluations", counts, counts, won)
        if success.p_better < 0.05:  # more successes outweigh how the other runs end
            return
    if old.values is not None and new.values is not None:
        values = np.array([old.values, new.values])
        yield _cost(key, "value", values, _gaps(values, problem), ~won)


def decide(
    tests: Sequence[Change], criteria: Criteria
) -> Iterator[tuple[Change, Literal["worse", "better"], float]]:
    """The changes that are significant and material, each with its corrected p-value."""
    for family, share in (
        ([test for test in tests if test.measure == "success"], SUCCESS_SHARE),
        ([test for test in tests if test.measure != "success"], 1 - SUCCESS_SHARE),
    ):
        worse = holm([test.p_worse for test in family]) / share
        better = holm([test.p_better for test in family]) / share
        for test, p_worse, p_better in zip(family, worse.tolist(), better.tolist(), strict=True):
            if abs(test.harm) <= criteria.tolerance(test.measure):
                continue
            if test.harm > 0 and p_worse <= criteria.level:
                yield test, "worse", p_worse
            elif test.harm < 0 and p_better <= criteria.level:
                yield test, "better", p_better
