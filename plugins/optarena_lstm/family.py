"""The problems that a model is trained on, with instances that no suite reports on."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from optarena import InputError
from optarena.harness.meter import Meter
from optarena.plan.model import Case, Rule
from optarena.typing import Floats, Ints

_FIRST_VALIDATION_RUN = 100_000
_FIRST_TRAINING_RUN = 200_000
"""Some problems, such as BBOB's, make an instance from its number and ignore the seed."""
_MOST_DIGITS = 16


def describe(cases: Iterable[Case]) -> list[dict[str, Any]]:
    """What a weights file records of its training problems."""
    kept = ("label", "dimension", "shift", "rotate", "noise", "lower", "upper")
    return [{key: case.describe()[key] for key in kept} for case in cases]


def _meter(case: Case, seed: int, budget: int, runs: Ints) -> Meter:
    rules: dict[str, Any] = {"success": Rule(), "stop_at_success": False, "outside": "clip"}
    case = replace(case, seed=seed, budget=budget, gradient_cost=0, **rules)
    return Meter(case, runs)


def training_runs(
    case: Case, seed: int, budget: int, step: int, rows: int, copies: int = 1
) -> Meter:
    """New instances for one step. Copies share their instance, start and random numbers."""
    runs = _FIRST_TRAINING_RUN + step * rows + np.arange(rows)
    return _meter(case, seed, budget, np.tile(runs, copies))


def validation_runs(case: Case, seed: int, budget: int, rows: int) -> Meter:
    """The same instances every time."""
    return _meter(case, seed, budget, _FIRST_VALIDATION_RUN + np.arange(rows))


def require_no_errors(meter: Meter) -> None:
    """Stop if the objective raised, which would otherwise only end one run."""
    for error in meter.errors.values():
        raise InputError(f"{meter.case.label} raised {error!r}; correct it, and train again")


def digits(regret: Floats) -> Floats:
    """-log10(regret), within ±16. A run with no finite value gets the least."""
    bounded: Floats = np.nan_to_num(regret, nan=np.inf).clip(
        10.0**-_MOST_DIGITS, 10.0**_MOST_DIGITS
    )
    return -np.log10(bounded)


def score(meter: Meter) -> float:
    """Finished runs' median digits; where the optimum is unknown, minus their median value."""
    require_no_errors(meter)
    best = meter.state.runs["best"]
    if meter.case.known_value:
        return float(np.median(digits(best - meter.optimum_value)))
    return -float(np.median(np.nan_to_num(best, nan=np.inf)))
