"""The loop of the search: evaluate, fit the two models, and propose the next points."""

from collections.abc import Iterator

import numpy as np

from optarena import Batch
from optarena.typing import Floats, Ints
from optarena_lstm.plus.archive import observe
from optarena_lstm.plus.fit import fit_models
from optarena_lstm.plus.hyperparameters import NAMES, RECORD
from optarena_lstm.plus.inputs import INPUTS, describe
from optarena_lstm.plus.restarts import initial_design, restart
from optarena_lstm.plus.state import new_archive, new_model
from optarena_lstm.plus.step import adapt, diagonalise, propose

_FURTHEST = 1e30
_NUMBERS = 2**24
"""About how many numbers of state are held at once."""


def _points(dimension: int) -> tuple[int, int]:
    """How many points the separable model and the full one are fitted to."""
    most = max(130, 3 * dimension)
    return min(5 * dimension + 4, most), min(9 * (dimension + 1) * (dimension + 2) // 10 + 4, most)


def parts(batch: Batch) -> Iterator[slice]:
    """Groups of rows that are small enough to search together."""
    size = max(_NUMBERS // (batch.dimension * (6 * batch.dimension + 260)), 1)
    return (slice(first, first + size) for first in range(0, batch.size, size))


def _space(batch: Batch, x0: Floats) -> tuple[Floats, Floats, Floats]:
    """Each run's unit of length, and in those units its bounds and the box that it samples."""
    low, high = batch.start_box
    # Bounds such as 1e9 often mean none, and then the start point says more about the scale.
    widest = 1000 * np.maximum(np.abs(x0).max(axis=1, keepdims=True), 1.0)
    width = np.where(high > low, high - low, 1.0)
    unit = np.where(width > widest, widest / 100, width)
    bounds = np.stack([batch.lower - x0, batch.upper - x0], axis=1) / unit[:, None]
    bounds = bounds.clip(-_FURTHEST, _FURTHEST)
    centre = np.where(width == unit, ((low + high) / 2 - x0) / unit, 0.0)
    box = np.stack([centre - 0.5, centre + 0.5], axis=1).clip(bounds[:, :1], bounds[:, 1:])
    return unit, bounds, box


class Search:
    """Searches some rows of a batch. Each row's `hyperparameters` may change between steps."""

    def __init__(self, batch: Batch, part: slice, hyperparameters: Floats) -> None:
        self._batch, self._part = batch, part
        self._where = np.zeros(batch.size, bool)
        self._where[part] = True
        self._queries = batch.x0
        self._x0 = batch.x0[part]
        self._unit, self._bounds, self._box = _space(batch, self._x0)
        self._x = np.zeros_like(self._x0)
        self._streams = batch.rng.states[part]
        size, dimension = self._x.shape
        self._points = _points(dimension)
        self._period = -(-dimension // 10)  # evaluations between fits, each of which costs D^3
        self._archive = new_archive(size, dimension, 2 * max(self._points))
        self._models = new_model(size, dimension), new_model(size, dimension)
        self.hyperparameters: Floats = np.broadcast_to(hyperparameters, (size, len(NAMES))).copy()
        named = self.hyperparameters.view(RECORD)[:, 0]
        self._shared, self._per_model = named["shared"], (named["separable"], named["full"])
        self.runs = self._archive.runs
        self.inputs = np.zeros((size, INPUTS), np.float32)

    def steps(self) -> Iterator[Ints]:
        """Search to the end. Each evaluation yields the rows whose `inputs` are new."""
        while len(rows := self._batch.live[self._part].nonzero()[0]):
            self._queries[self._part] = self._x0 + self._unit * self._x
            y = self._batch.evaluate(self._queries, self._where)[self._part]
            observe(self._archive, rows, self._x, y, self._shared)
            restart(self._archive, rows, self._streams, self._bounds, self._box, self._x)
            modelled = self.runs["modelled"][rows]
            yield self._fit(rows[(modelled > 0) & ((modelled - 1) % self._period == 0)])
            self._propose(rows)

    def _fit(self, rows: Ints) -> Ints:
        if not len(rows):
            return rows
        archive, modelled = self._archive, self.runs["modelled"]
        for full, model, hyper in zip((False, True), self._models, self._per_model, strict=True):
            adapt(model, rows[modelled[rows] > 1], hyper, full)
            fit_models(archive, model, rows, hyper, self._streams, full, self._points[full])
            diagonalise(archive, model, rows, full)
            rows = rows[modelled[rows] > 0]
        fits = self._models[0].fits, self._models[1].fits
        judged, lead = rows[modelled[rows] > 1], self.runs["lead"]
        gain = (fits[1]["density"][judged] - fits[0]["density"][judged]).clip(-4, 4)
        lead[judged] += (gain - lead[judged]) / (1 + self._shared["memory"][judged])
        describe(self.runs, fits[0], fits[1], rows, self._batch.dimension, self.inputs)
        return rows

    def _propose(self, rows: Ints) -> None:
        archive, streams, runs = self._archive, self._streams, self.runs
        modelled = runs["modelled"][rows] > 0
        runs["chosen"] = runs["lead"] + np.log(self._shared["favour"]) > 0
        for full, model, hyper in zip((False, True), self._models, self._per_model, strict=True):
            if len(own := rows[modelled & (runs["chosen"][rows] == full)]):
                propose(archive, model, own, hyper, streams, self._period, self._bounds, self._x)
        if not modelled.all():
            initial_design(
                archive, rows[~modelled], self._shared, streams, self._bounds, self._box, self._x
            )
