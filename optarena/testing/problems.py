"""The rules that every problem keeps, checked through the harness that optimizers use."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from optarena.errors import RunEnded
from optarena.harness.batch import Batch
from optarena.harness.meter import Meter
from optarena.harness.run import Run
from optarena.plan.model import Case
from optarena.plugin.registry import registry
from optarena.suite import plan_suite
from optarena.testing.failure import ConformanceError
from optarena.typing import Floats, Mask

_ROWS = 3
_POINTS = 4
_POPULATION = 16
_STEPS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
"""A gradient must agree with differences at one of these, since no step suits every function."""
_SHAPED = {"x0": 0, "optimum_x": 0, "bounds": 1, "start": 1}
"""Settings that fix the dimension when they have more axes than this."""


def _shown(point: Floats) -> str:
    return np.array2string(point, precision=6, separator=", ", threshold=8)


class _Checks:
    """A few instances of one case, and some points in each."""

    def __init__(self, case: Case, tolerance: float) -> None:
        self.whole_case, self.tolerance = replace(case, budget=10**12, noise=0.0), tolerance
        self.rng = np.random.default_rng(0)
        self.meter = Meter(self.whole_case, range(_ROWS))
        self.case = case = self.meter.case
        self.batch = Batch(self.meter)
        shape = _ROWS, _POINTS, case.dimension
        self.x = self.rng.uniform(case.start_lower, case.start_upper, shape)
        self.values = self.evaluate(self.x)
        if not np.isfinite(self.values).any():
            self.fail("has no finite value in its start box, so nothing is checked")

    def fail(self, fault: str, cause: BaseException | None = None) -> NoReturn:
        message = f"{self.case.name} in {self.whole_case.dimension}-D {fault}"
        raise ConformanceError(message) from cause

    @contextmanager
    def calling(self, meter: Meter) -> Iterator[None]:
        """Raise what the harness would have recorded as an `error` row."""
        with suppress(RunEnded):
            yield
        if meter.errors:
            error = next(iter(meter.errors.values()))
            self.fail(f"fails: {type(error).__name__}: {error}", error)

    def evaluate(self, x: Floats) -> Floats:
        with self.calling(self.meter):
            return self.batch.evaluate(x)

    def expect(self, got: Floats, wanted: Floats, fault: str, row: int) -> None:
        """Compare results at the row's points, allowing for sums taken in another order."""
        for point, a, b in zip(self.x[row], got, wanted, strict=True):
            slack = 1e-5 * self.tolerance * np.abs(np.nan_to_num(b, posinf=0, neginf=0)).max()
            if not np.allclose(a, b, rtol=0, atol=slack, equal_nan=True):
                self.fail(f"{fault}: {a} against {b} at {_shown(point)} in instance {row + 1}")

    def one_by_one(self, meter: Meter, place: int, row: int) -> Floats:
        run = Run(meter, place)
        with self.calling(meter):
            return np.array([run.evaluate(x) for x in self.x[row]])

    def check_values(self) -> None:
        again = self.evaluate(self.x)
        for row, values in enumerate(self.values):
            self.expect(again[row], values, "gives another value when it is asked again", row)
        for row, values in enumerate(self.values):
            single = self.one_by_one(self.meter, row, row)
            self.expect(values, single, "has batch values that differ from single ones", row)
            alone = self.one_by_one(Meter(self.whole_case, [row]), 0, row)
            self.expect(alone, single, "has instances that depend on more than their seeds", row)

    def check_noise(self) -> None:
        again = Batch(Meter(self.whole_case, range(_ROWS))).evaluate(self.x)
        fault = "does not take its noise from the run's `rng`, so its runs cannot be repeated"
        for row, values in enumerate(self.values):
            self.expect(again[row], values, fault, row)

    def check_gradients(self) -> None:
        with self.calling(self.meter):
            pairs = [self.batch.evaluate_with_gradient(x) for x in self.x.swapaxes(0, 1)]
        values, gradients = (np.stack(part, axis=1) for part in zip(*pairs, strict=True))
        for row in range(_ROWS):
            self.expect(values[row], self.values[row], "gives another value with its gradient", row)
            run = Run(self.meter, row)
            with self.calling(self.meter):
                single = np.array([run.evaluate_with_gradient(x)[1] for x in self.x[row]])
            fault = "has batch gradients that differ from single ones"
            self.expect(gradients[row], single, fault, row)
        for axis in range(self.case.dimension):
            self.check_slopes(axis, gradients[..., axis])

    def check_slopes(self, axis: int, slopes: Floats) -> None:
        """Compare one coordinate of the gradients with central differences."""
        wrong = np.isfinite(self.values)
        width = self.case.start_upper[axis] - self.case.start_lower[axis]
        estimates = []
        for step in _STEPS:
            move = np.eye(1, self.case.dimension, axis) * step * width
            ahead, behind = self.meter.clip(self.x + move), self.meter.clip(self.x - move)
            span = (ahead - behind)[..., axis]
            with np.errstate(invalid="ignore"):
                estimates.append((self.evaluate(ahead) - self.evaluate(behind)) / span)
                rounding = 4 * np.spacing(np.abs(self.values)) / span
                slack = self.tolerance * np.abs(slopes) + rounding
                wrong &= ~(np.isfinite(slopes) & (np.abs(estimates[-1] - slopes) <= slack))
            if not wrong.any():
                return
        row, point = np.argwhere(wrong)[0]
        self.fail(
            f"has a wrong gradient: entry {axis} is {slopes[row, point]:.8g} at"
            f" {_shown(self.x[row, point])} in instance {row + 1}, and finite differences give"
            f" {estimates[len(_STEPS) // 2][row, point]:.8g}"
        )

    def descend(self, x: Floats, evaluations: int) -> tuple[Floats, Floats]:
        """The lowest points that steps of every length find from `x`, and their values."""
        case, rows = self.case, np.arange(_ROWS)
        values = np.full(_ROWS, np.inf)
        for _ in range(max(evaluations // _POPULATION, 1)):
            shape = _ROWS, _POPULATION, case.dimension
            lengths = 10 ** self.rng.uniform(-5, 0, (_ROWS, _POPULATION, 1))
            steps = lengths * (case.start_upper - case.start_lower) * self.rng.normal(size=shape)
            steps[:, 0] = 0
            trials = np.clip(x[:, None] + steps, case.lower, case.upper)
            trials[:, -2:] = self.rng.uniform(case.start_lower, case.start_upper, (2, shape[2]))
            found = self.evaluate(trials)
            best = np.where(np.isfinite(found), found, np.inf).argmin(axis=1)
            x, values = trials[rows, best], found[rows, best]
        return x, values

    def check_optimum(self, evaluations: int) -> None:
        case, claimed, place = self.case, self.meter.optimum_value, self.meter.optimum_x
        starts = [self.batch.x0]
        if case.known_point:
            outside = ((place < case.lower) | (place > case.upper)).any(axis=1)
            if outside.any():
                self.fail(f"has a false optimum: {_shown(place[outside][0])} is outside the bounds")
            there = self.evaluate(place)
            claimed = claimed if case.known_value else there
            starts.append(place)
        slack = 1e-5 * self.tolerance * np.maximum(np.abs(claimed), 1)

        def refuse(wrong: Mask, x: Floats, values: Floats, relation: str) -> None:
            if wrong.any():
                row = wrong.argmax()
                self.fail(
                    f"has a false optimum: the value at {_shown(x[row])} in instance {row + 1} is"
                    f" {values[row]:.15g}, {relation} {claimed[row]:.15g}"
                )

        if case.known_point:
            refuse(~(np.abs(there - claimed) <= slack), place, there, "not")
        for start in starts:
            x, values = self.descend(start, evaluations)
            refuse(values < claimed - slack, x, values, "below")


def _dimensions(name: str) -> Sequence[int]:
    spec = registry().problems.find(name).spec
    least, most = spec.needs.min_dimension, spec.needs.max_dimension
    return spec.dimensions[:2] or sorted({max(min(d, most or d), least) for d in (2, 5)})


def check_problem(
    problem: Any,
    options: Mapping[str, Any] | None = None,
    *,
    tolerance: float = 1e-4,
    evaluations: int = 1000,
    **settings: Any,
) -> None:
    """Raise `ConformanceError` unless a problem keeps the rules that fair results rest on.

    Values must repeat and be the same in a batch as alone, each instance must depend on its own
    seed only, the gradient must match finite differences, and a search must not beat the optimum.
    Of a `noisy` problem it checks only that the values repeat from the run's generator.

    `problem` is a registered name, "file.py:name", a function, a class or an object, and `settings`
    are a suite's keys for it, such as `dimension` and `bounds`. `tolerance` is the relative error
    allowed in a gradient; values get 1e-5 of it. Each search spends `evaluations`.
    """
    __tracebackhide__ = True
    if isinstance(problem, str) and ":" not in problem:
        settings.setdefault("dimension", _dimensions(problem))
    elif not any(np.ndim(settings.get(key, 0)) > rank for key, rank in _SHAPED.items()):
        settings.setdefault("dimension", (2, 5))
    entry = {"name": problem, "options": dict(options or {}), **settings}
    for cell in plan_suite({"optimizers": [lambda run: None], "problems": [entry]}).cells:
        checks = _Checks(cell.case, tolerance)
        if cell.case.noisy:
            checks.check_noise()
            continue
        checks.check_values()
        if cell.case.exact_gradient:
            checks.check_gradients()
        if cell.case.known_value or cell.case.known_point:
            checks.check_optimum(evaluations)
