"""Runs an Optuna sampler in a study held in memory."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import optuna

from optarena import Run
from optarena.adapters import LibraryObjective, keyword_options, rehearse, run_library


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

    def _solve(self, run: Run, objective: LibraryObjective) -> None:
        names = [f"x{axis:0{len(str(run.dimension))}}" for axis in range(run.dimension)]
        ranges = map(optuna.distributions.FloatDistribution, *np.array(run.box).tolist())
        space: dict[str, Any] = dict(zip(names, ranges, strict=True))
        start = dict(zip(names, np.clip(objective.x0, *run.box).tolist(), strict=True))
        options = self.options
        if self.code is optuna.samplers.CmaEsSampler and not options.get("source_trials"):
            options = {"x0": start} | options  # its mean would be the centre of the box
        sampler = self.code(seed=int(run.rng.integers(2**31)), **options)
        study = optuna.create_study(sampler=sampler)
        study.enqueue_trial(start)
        while run.remaining:
            trial = study.ask(space)
            point = trial.params
            study.tell(trial, objective.value(np.array([point[name] for name in names])))

    def minimize(self, run: Run) -> None:
        """The first trial is the start point."""
        with _quiet():
            run_library(run, partial(self._solve, run))
