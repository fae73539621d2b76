"""Runs a `torch.optim.Optimizer` on gradients from the harness, in float64."""

import inspect
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from optarena import Batch, Run
from optarena.adapters import (
    Breakdown,
    CodeRef,
    global_generators,
    keyword_options,
    power_of_two,
    rehearse,
    try_options,
)
from optarena.typing import Floats

_RESERVED = ("maximize", "differentiable", "capturable")
_LANES = 64
"""A multiple of torch's vector width. Numbers left over from a vector loop round differently."""
_LR_IN_VALUE_UNITS = {"SGD", "ASGD", "RAdam"}
"""The other classes' steps depend on the size of the values only by epsilons and tolerances."""
_IN_VALUE_UNITS = {"eps", "initial_accumulator_value", "tolerance_grad", "tolerance_change"}
_DECOUPLED_DECAY = {"AdamW", "Adafactor", "Muon"}


def _factor(gradient: Floats) -> float:
    """What a run's gradients are multiplied by, given its first. It is 1 for a moderate one."""
    size = np.abs(gradient).max().item()
    return power_of_two(size) if 0 < size < np.inf else 1.0


class _Adapter:
    """`wrapped` is the name of a class in `torch.optim`, or refers to a user's own subclass."""

    def __init__(self, wrapped: str | CodeRef, **options: Any) -> None:
        self.code = getattr(torch.optim, wrapped) if isinstance(wrapped, str) else wrapped.load()
        parameters, *_ = inspect.signature(self.code).parameters
        self.options = keyword_options(self.code, options, [parameters, *_RESERVED])
        try_options(self.options, lambda some: self.code([self._parameter(np.ones(2))], **some))
        self._rescale = False
        if isinstance(wrapped, str):  # a user's class gets true gradients, and is not rehearsed
            decays = options.get("weight_decay") and wrapped not in _DECOUPLED_DECAY
            in_units = wrapped in _LR_IN_VALUE_UNITS or not _IN_VALUE_UNITS.isdisjoint(options)
            self._rescale = not (in_units or decays)
            rehearse(self, 3)

    def _parameter(self, x: Floats) -> torch.nn.Parameter:
        """A parameter that shares its memory with `x`."""
        muon = issubclass(self.code, torch.optim.Muon)
        return torch.nn.Parameter(torch.from_numpy(x[None] if muon else x))


class LockStep(_Adapter):
    """Takes the class's own keyword arguments."""

    def minimize_batch(self, batch: Batch) -> None:
        """All runs are one parameter, which is exact for a rule that acts on each number alone."""
        count, shape = batch.size * batch.dimension, (batch.size, batch.dimension)
        numbers, slopes = np.zeros((2, count + -count % _LANES))
        x, gradient = numbers[:count].reshape(shape), slopes[:count].reshape(shape)
        x[:] = batch.x0
        parameter = self._parameter(numbers)
        parameter.grad = torch.from_numpy(slopes)
        optimizer = self.code([parameter], **self.options)
        gradient[:] = batch.evaluate_with_gradient(x)[1]
        factors = np.array([[_factor(row) if self._rescale else 1.0] for row in gradient])
        rescale = (factors != 1).any()
        while True:
            if rescale:
                with np.errstate(over="ignore"):
                    gradient *= factors
            optimizer.step()
            if not np.isfinite(x).all():
                batch.finish(~np.isfinite(x).all(axis=1))
            if batch.clipped:
                x.clip(batch.lower, batch.upper, out=x)
            batch.move_to(x)
            gradient[:] = batch.evaluate_with_gradient(x)[1]


class _Closure:
    """Sets the gradient and returns the loss, as `step(closure)` expects."""

    def __init__(self, run: Run, parameter: torch.nn.Parameter, rescale: bool) -> None:
        self._run, self._parameter = run, parameter
        self._factor = None if rescale else 1.0
        self._prepared: tuple[bytes, float, Floats] | None = None

    def point(self) -> Floats:
        """A view of the parameter's memory, made anew because some optimizers replace that."""
        x: Floats = self._parameter.detach().numpy().reshape(-1)
        if not np.isfinite(x).all():
            raise Breakdown
        return x

    def prepare(self) -> bytes:
        """Evaluate before the step, for optimizers that read `grad` and ignore their closure."""
        x = self.point()
        self._prepared = x.tobytes(), *self._evaluate(x)
        self._set_gradient(self._prepared[2].copy())
        return self._prepared[0]

    def _evaluate(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self._run.evaluate_with_gradient(x)
        if self._factor is None:
            self._factor = _factor(gradient)
        if self._factor == 1:
            return value, gradient
        with np.errstate(over="ignore"):
            return value * self._factor, gradient * self._factor

    def _set_gradient(self, gradient: Floats) -> None:
        self._parameter.grad = torch.from_numpy(gradient).view_as(self._parameter)

    def __call__(self) -> torch.Tensor:
        x, prepared, self._prepared = self.point(), self._prepared, None
        if prepared and prepared[0] == x.tobytes():
            _, value, gradient = prepared
        else:
            value, gradient = self._evaluate(x)
        self._set_gradient(gradient)
        return torch.tensor(value, dtype=torch.float64)


class OneRun(_Adapter):
    """Takes the class's own keyword arguments."""

    def minimize(self, run: Run) -> None:
        """Step until the budget is spent, moving back inside the bounds after each step."""
        seed = int(run.rng.integers(2**32))
        with global_generators(seed), torch.random.fork_rng([]), suppress(Breakdown):
            torch.default_generator.manual_seed(seed)
            parameter = self._parameter(run.x0)
            optimizer = self.code([parameter], **self.options)
            closure = _Closure(run, parameter, self._rescale)
            arguments = [closure] if inspect.signature(optimizer.step).parameters else []
            while True:
                before = closure.prepare()
                optimizer.step(*arguments)
                x = closure.point()
                if run.clipped:
                    x.clip(run.lower, run.upper, out=x)
                run.move_to(x)
                if self.code is torch.optim.LBFGS and x.tobytes() == before:
                    return
