"""Runs an Optuna sampler in a study held in memory."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna

from optarena import Run
from optarena.adapting import keyword_options, rehearse


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class Optuna:
    """Takes the sampler's own keyword arguments."""

    def __init__(self, sampler: str, **options: Any) -> None:
        self.code = getattr(optuna.samplers, sampler)
        self.options = keyword_options(self.code, options, ["seed"])
        rehearse(self, 13)

    def minimize(self, run: Run) -> None:
        """The first trial is the start point. A NaN or infinite value fails its trial."""
        names = [f"x{axis:0{len(str(run.dimension))}}" for axis in range(run.dimension)]
        ranges = map(optuna.distributions.FloatDistribution, *np.array(run.box).tolist())
        space: dict[str, Any] = dict(zip(names, ranges, strict=True))
        with _quiet():
            sampler = self.code(seed=int(run.rng.integers(2**31)), **self.options)
            study = optuna.create_study(sampler=sampler)
            study.enqueue_trial(dict(zip(names, run.x0.tolist(), strict=True)))
            for _ in range(run.remaining):
                trial = study.ask(space)
                point = trial.params
                value = run.evaluate(np.array([point[name] for name in names]))
                study.tell(trial, value if math.isfinite(value) else math.nan)
