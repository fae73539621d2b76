"""What a learned optimizer needs in order to train. docs/training.md is the guide.

An optimizer gets only a `Batch`, which hides the optimum and the noise-free values. Training code
gets those as well, so that it can reward or supervise what the optimizer does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, validate_call

from optarena.errors import InputError
from optarena.harness.batch import Batch
from optarena.harness.meter import Meter
from optarena.harness.recording import finalize
from optarena.harness.streams import Streams
from optarena.plan.model import Case
from optarena.plan.model import plain as as_json_data
from optarena.store.folder import replacing
from optarena.suite import SuiteLike, plan_cases
from optarena.suite.schema import SuccessModel
from optarena.typing import Floats, Ints

__all__ = [
    "Scores",
    "Streams",
    "TrainingProblem",
    "TrainingRuns",
    "as_json_data",
    "load_problems",
    "write_atomically",
]


@dataclass(frozen=True)
class Scores:
    """Columns that `optarena run` would store for some runs. Each has the shape (size,)."""

    aocc: Floats
    """The area over the convergence curve, from 0 to 1; NaN where the optimum is unknown."""
    evaluations_to_success: Ints
    """The evaluations that each run took to meet the success rule, or -1 if it never did."""


class TrainingRuns:
    """Some runs of one problem, as rows. `TrainingProblem.start` makes them."""

    def __init__(self, problem: "TrainingProblem", meter: Meter) -> None:
        self._meter = meter
        self.problem = problem
        self.batch = Batch(meter)
        """What the optimizer is given."""
        self.optimum_value: Floats = meter.optimum_value.copy()
        """(size,): each instance's least value; NaN where it is unknown."""
        self.optimum_x: Floats = meter.optimum_x.copy()
        """(size, D): each instance's minimizer; NaN where it is unknown."""

    @property
    def evaluations(self) -> Ints:
        """(size,): the evaluations charged so far."""
        return self._meter.evaluations.copy()

    @property
    def best_value(self) -> Floats:
        """(size,): the value at the best point so far, without the noise that a suite adds."""
        return np.array(self._meter.state.runs["best"])

    @property
    def regret(self) -> Floats:
        """(size,): `best_value` less `optimum_value`."""
        return self.best_value - self.optimum_value

    @property
    def errors(self) -> dict[int, BaseException]:
        """What the objective has raised, by row. An error ends its own run and no other."""
        return dict(self._meter.errors)

    def raise_errors(self) -> None:
        """Raise the first of `errors`, if there is one."""
        if self._meter.errors:
            raise next(iter(self._meter.errors.values()))

    def finish(self) -> Scores:
        """End the runs that are still live, and score them all. Read `best_value` before this."""
        return self._scores

    @cached_property
    def _scores(self) -> Scores:
        self.batch.finish()
        columns = finalize(self._meter, self.batch.x0, np.zeros(self.batch.size))
        return Scores(columns["aocc"], columns["evaluations_to_success"])


class TrainingProblem:
    """One problem in one dimension, with its suite's settings. `load_problems` makes them."""

    def __init__(self, case: Case) -> None:
        self._case, rule = case, case.success
        self.label: str = case.label
        self.dimension: int = case.dimension
        self.seed: int = case.seed
        self.budget: int = case.budget
        """The evaluations that each run may use."""
        self.gradient_cost: int = case.gradient_cost if case.exact_gradient else case.dimension
        """The evaluations that a gradient costs on top of its value."""
        self.success: dict[str, Any] = {rule.measure: rule.threshold, "judge": rule.judge}
        """The success rule as a suite writes it, such as `{"regret": 1e-6, "judge": "best"}`."""
        self.known_value: bool = case.known_value
        """Whether the optimum's value is known."""
        self.known_point: bool = case.known_point
        """Whether the optimum's place is known."""

    @validate_call
    def vary(
        self,
        *,
        seed: NonNegativeInt | None = None,
        budget: PositiveInt | None = None,
        gradient_cost: NonNegativeInt | None = None,
        noise: NonNegativeFloat | None = None,
        outside: Literal["clip", "fail"] | None = None,
        success: Mapping[str, Any] | None = None,
        stop_at_success: bool | None = None,
    ) -> Self:
        """A copy with other settings, which mean what the suite's keys of these names do.

        A setting that is None stays as it is. One that is out of range raises a `ValueError`.
        """
        settings: dict[str, Any] = {
            "seed": seed,
            "budget": budget,
            "gradient_cost": gradient_cost,
            "noise": noise,
            "outside": outside,
            "success": SuccessModel.model_validate(success or {}).over(self._case.success),
            "stop_at_success": stop_at_success,
        }
        changes = {key: value for key, value in settings.items() if value is not None}
        return type(self)(replace(self._case, **changes))

    def start(self, runs: Sequence[int] | Ints) -> TrainingRuns:
        """Start the runs with these numbers, one to a row.

        Run n has the instance, start point and random numbers of a suite's run n under the same
        seed. Rows with equal numbers share all three.
        """
        numbers = np.asarray(runs)
        is_list = numbers.ndim == 1 and numbers.size > 0
        if not is_list or numbers.dtype.kind not in "iu" or numbers.min() < 0:
            raise InputError(f"runs is {runs!r}; give one or more run numbers, as in range(32)")
        return TrainingRuns(self, Meter(self._case, numbers))

    def describe(self) -> dict[str, Any]:
        """The settings that decide its results, as JSON data to store beside trained weights."""
        return self._case.describe()


def load_problems(suite: SuiteLike) -> list[TrainingProblem]:
    """The problems of a suite file or dict, one for each dimension. It need name no optimizer."""
    return [TrainingProblem(case) for case in plan_cases(suite)]


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that an interruption leaves either its old content or its new."""
    with replacing(path) as file:
        file.write(content)
