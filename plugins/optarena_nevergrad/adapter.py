"""Runs a Nevergrad optimizer through ask and tell."""

import warnings
from typing import Any

import nevergrad as ng
import numpy as np

from optarena import Run
from optarena_nevergrad.repairs import repaired
from optarena_scipy.adapting import global_generators, refuse_unknown


def parametrization(run: Run, seed: int) -> Any:
    """One array that starts at x0, with steps of a sixth of the box and samples from all of it."""
    bounded = np.isfinite([run.lower, run.upper]).all()
    low, high = run.box if bounded else run.start_box
    array = ng.p.Array(init=run.x0).set_mutation(sigma=(high - low) / 6)
    if bounded:
        array.set_bounds(low, high, full_range_sampling=True)
    array.random_state = np.random.RandomState(seed)
    return array


class Nevergrad:
    """A registered optimizer."""

    def __init__(self, name: str, **options: Any) -> None:
        self.name = name
        refuse_unknown(options, [])

    def minimize(self, run: Run) -> None:
        """Ask and tell until the budget is spent."""
        own_seed, global_seed = run.rng.integers(2**32, size=2).tolist()
        budget, evaluate = run.remaining, run.evaluate
        with warnings.catch_warnings(action="ignore"), global_generators(global_seed), repaired():
            optimizer = ng.optimizers.registry[self.name](parametrization(run, own_seed), budget)
            for _ in range(budget):
                candidate = optimizer.ask()
                optimizer.tell(candidate, evaluate(candidate.value))
