"""Turns an ask/tell optimizer into one that the harness can run."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optarena.adapters.value_map import ValueMap
from optarena.harness.run import Run


def from_ask_tell(
    create: Callable[..., Any],
    *,
    points: Callable[[Any], ArrayLike] = lambda asked: asked,
    stop: Callable[[Any], object] = lambda solver: False,
    recommend: Callable[[Any], ArrayLike] | None = None,
) -> Callable[..., None]:
    """An optimizer that loops over `asked = solver.ask()` and `solver.tell(asked, values)`.

    `create(run, **options)` builds a solver for each run, and its keyword arguments are the
    optimizer's options. `ask` gives a (D,) point, which is told a float, or an (n, D) population,
    which is told a list. If `ask` gives other objects, `points(asked)` gets their coordinates.
    `stop(solver)` ends a run early, and `recommend(solver)` is its answer after each `tell`.

    Values keep their units, but NaN, infinities and huge penalties are told as finite values that
    rank worst, as `optarena.adapters.ValueMap` describes.
    """

    @wraps(create, updated=())
    def minimize(run: Run, **options: Any) -> None:
        solver, value_map = create(run, **options), ValueMap(rescale=False)
        while run.remaining and not stop(solver):
            asked = solver.ask()
            x = np.asarray(points(asked))
            if not x.size:
                raise ValueError("ask() gave no points; pass `stop` to say when the solver is done")
            values = np.asarray(run.evaluate(x)).tolist()
            solver.tell(asked, list(map(value_map, values)) if x.ndim == 2 else value_map(values))
            if recommend:
                run.recommend(recommend(solver))

    return minimize
