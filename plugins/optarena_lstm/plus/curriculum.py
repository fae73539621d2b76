"""What `lstm-l2o-plus` is trained on, and how a run's progress is counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optarena.training import TrainingProblem, TrainingRuns, load_problems
from optarena.typing import Floats
from optarena_learning.generated import GeneratedFunctions
from optarena_lstm import family

_GENERATED = (  # dimension, evaluations for each dimension, noise, share of the batch
    (1, 15, 0.0, 1 / 8),
    (2, 15, 0.0, 1),
    (2, 35, 0.0, 1 / 6),
    (3, 20, 0.0, 1 / 4),
    (3, 30, 0.01, 1 / 12),
    (5, 18, 0.0, 1 / 4),
    (4, 40, 0.0, 1 / 16),
    (10, 16, 0.0, 1 / 16),
)
_FULL_DIGITS = 6.0
"""Each digit beyond this counts for less than the one before."""


class CurriculumItem(NamedTuple):
    """Some runs of a problem, taken in every step of training."""

    problem: TrainingProblem
    budget: int
    rows: int


def curriculum(problems: Sequence[TrainingProblem], batch: int) -> list[CurriculumItem]:
    """An item for each problem, or else generated functions. Costlier items get fewer runs."""
    if problems:
        return [
            CurriculumItem(problem, problem.budget, max(2 * batch // problem.dimension, 2))
            for problem in problems
        ]
    found = []
    for dimension, evaluations, noise, share in _GENERATED:
        entry = {"name": GeneratedFunctions(rotated=0.5), "dimension": dimension, "noise": noise}
        label = f"generated-{evaluations}"
        (problem,) = load_problems({"budget": 1, "problems": [entry | {"label": label}]})
        found.append(CurriculumItem(problem, evaluations * dimension, max(int(batch * share), 2)))
    return found


def merit(runs: TrainingRuns) -> Floats:
    """Each run's digits so far, discounted so that easy functions do not outweigh the rest."""
    digits = family.digits(runs.regret)
    beyond = np.maximum(digits - _FULL_DIGITS, 0)
    discounted: Floats = np.minimum(digits, _FULL_DIGITS) + 2 * np.log1p(beyond / 2)
    return discounted
