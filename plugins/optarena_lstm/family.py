"""Starts and scores the runs that train a model, on instances that no suite reports on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from optarena import InputError
from optarena.training import TrainingProblem, TrainingRuns
from optarena.typing import Floats, Ints

_FIRST_VALIDATION_RUN = 100_000
_FIRST_TRAINING_RUN = 200_000
"""These lie far beyond a suite's usual run numbers. Another seed would not be enough, because some
problems, such as BBOB's, make an instance from its number and ignore the seed."""
_MOST_DIGITS = 16


def describe(problems: Iterable[TrainingProblem]) -> list[dict[str, Any]]:
    """What a weights file records of its training problems."""
    kept = ("label", "dimension", "shift", "rotate", "noise", "lower", "upper")
    return [{key: problem.describe()[key] for key in kept} for problem in problems]


def _start(problem: TrainingProblem, seed: int, budget: int, numbers: Ints) -> TrainingRuns:
    """Runs that use their whole budget, get gradients free and have their points clipped."""
    problem = problem.vary(seed=seed, budget=budget, gradient_cost=0, outside="clip")
    rule = {"regret": 1e-6, "judge": "best"}
    return problem.vary(success=rule, stop_at_success=False).start(numbers)


def training_runs(
    problem: TrainingProblem, seed: int, budget: int, step: int, rows: int, copies: int = 1
) -> TrainingRuns:
    """New instances for one step. Copies share their instance, start and random numbers."""
    numbers = _FIRST_TRAINING_RUN + step * rows + np.arange(rows)
    return _start(problem, seed, budget, np.tile(numbers, copies))


def validation_runs(problem: TrainingProblem, seed: int, budget: int, rows: int) -> TrainingRuns:
    """The same instances every time, none of which is trained on."""
    return _start(problem, seed, budget, _FIRST_VALIDATION_RUN + np.arange(rows))


def require_no_errors(runs: TrainingRuns) -> None:
    """Stop if the objective raised, which would otherwise only end one run."""
    if errors := list(runs.errors.values()):
        raise InputError(f"{runs.problem.label} raised {errors[0]!r}; correct it, and train again")


def digits(regret: Floats) -> Floats:
    """-log10(regret), within ±16. A run with no finite value gets the least."""
    bounded: Floats = np.nan_to_num(regret, nan=np.inf).clip(
        10.0**-_MOST_DIGITS, 10.0**_MOST_DIGITS
    )
    return -np.log10(bounded)


def score(runs: TrainingRuns) -> float:
    """The runs' median digits, or minus their median value where the optimum is unknown."""
    require_no_errors(runs)
    if runs.problem.known_value:
        return float(np.median(digits(runs.regret)))
    return -float(np.median(np.nan_to_num(runs.best_value, nan=np.inf)))
