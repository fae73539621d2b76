"""The search, a step at a time."""

import numpy as np

from optarena import Batch
from optarena.protocols import Floats
from optarena_lstm.plus import knobs
from optarena_lstm.plus.archive import observe
from optarena_lstm.plus.fit import fit_models
from optarena_lstm.plus.state import new_archive, new_model
from optarena_lstm.plus.step import adapt, diagonalise, open_up, propose


class Search:
    """Some rows of a batch."""

    def __init__(self, batch: Batch, logs: Floats, ns=5, nf=1.8, passes=1, force=None) -> None:
        self.batch, d = batch, batch.dimension
        self.passes, self.force = passes, force
        cap = max(160, 3 * d)
        self.most = min(int(ns * d) + 4, cap), min(int(nf * (d + 1) * (d + 2) / 2) + 4, cap)
        self.archive = new_archive(batch.size, d, 2 * max(self.most))
        self.models = new_model(batch.size, d), new_model(batch.size, d)
        lower, upper = batch.box
        self.centre, self.width = (lower + upper) / 2, upper - lower
        self.bounds = (np.array([batch.lower, batch.upper]) - self.centre) / self.width
        self.x = (batch.x0 - self.centre) / self.width
        self.streams = batch.rng.states
        self.turn(logs)

    def turn(self, logs):
        values = np.exp(logs)
        a, b = len(knobs.SHARED), len(knobs.MODEL)
        self.shared = values[:, :a].view(knobs.SHARED_TYPE)[:, 0].copy()
        self.own = [values[:, a + b * m : a + b * m + b].view(knobs.MODEL_TYPE)[:, 0].copy() for m in (0, 1)]

    def evaluate(self):
        self.rows = rows = np.flatnonzero(self.batch.live)
        y = self.batch.evaluate(self.centre + self.width * self.x)
        observe(self.archive, rows, self.x, y, self.shared)
        for full, model in zip((False, True), self.models, strict=True):
            fit_models(self.archive, model, rows, self.own[full], self.streams, full, self.most[full])
            diagonalise(self.archive, model, rows, full)
        runs = self.archive.runs
        lead = (self.models[1].fits["density"] - self.models[0].fits["density"]).clip(-4, 4)
        runs["lead"] += np.where(runs["modelled"] > 1, (lead - runs["lead"]) / (1 + self.shared["memory"]), 0)

    def advance(self):
        runs, rows = self.archive.runs, self.rows
        modelled = runs["modelled"][rows] > 0
        runs["chosen"] = runs["lead"] + np.log(self.shared["favour"]) > 0 if self.force is None else self.force
        for full, model in zip((False, True), self.models, strict=True):
            chosen = rows[modelled & (runs["chosen"][rows] == full)]
            propose(self.archive, model, chosen, self.own[full], self.streams, self.bounds, self.x)
            adapt(model, rows[modelled], self.own[full], full)
        opening = ~modelled | (runs["count"][rows] <= self.passes * self.batch.dimension)
        open_up(self.archive, rows[opening], self.shared, self.streams, self.x, self.passes)
