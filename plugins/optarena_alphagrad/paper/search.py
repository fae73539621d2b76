"""The search that both training and use run. Each simulation is one evaluation of the batch."""

import numpy as np

from optarena import Batch
from optarena.typing import Floats
from optarena_alphagrad.forward import Singles
from optarena_alphagrad.paper import mdp, tree

_PLATEAU_SAMPLES = 100


class Search:
    """The agents of a batch's rows. A step is `observe`, then `move`."""

    def __init__(
        self,
        batch: Batch,
        network: Singles,
        settings: tree.Settings,
        termination: mdp.Termination,
        simulations: int,
        temperature: float,
    ) -> None:
        bounds = mdp.clipping_bounds(batch)
        self.trees = tree.new_trees(simulations, bounds, batch.rng.states, network)
        self.policies = np.zeros_like(self.trees.root_noise)
        """(rows, D, ACTIONS): the refined policies of the latest move."""
        self._batch, self._simulations = batch, simulations
        self._arguments = self.trees, settings, termination
        self._sharpened = (np.arange(simulations + 1) / max(simulations, 1)) ** (1 / temperature)
        self.trees.x[:] = batch.x0
        batch.move_to(self.trees.x)

    def observe(self) -> Floats:
        """Evaluate the iterates, root a new tree at each, and return their values as scaled."""
        self._rows = np.flatnonzero(self._batch.live)
        self._advance(as_roots=True)
        values: Floats = self.trees.nodes["value"][0].copy()
        return values

    def observe_start(self) -> None:
        """As `observe`, but first leave a start that has no value, or lies on a plateau.

        Steps of at most 1 would be slow to leave it, so such a row samples the box instead.
        """
        batch, x = self._batch, self.trees.x
        self._rows = np.flatnonzero(batch.live)
        values, gradients = batch.evaluate_with_gradient(x)
        values = np.where(np.isfinite(values), values, np.inf)
        sampling, samples = np.isinf(values) | ~gradients.any(axis=1), 0
        while (sampling := sampling & batch.live).any():
            samples += 1
            # Every other sample reaches further, since a box without bounds may hold no value.
            low, high = batch.box
            margin = (high - low) * (samples / 16 if samples % 2 else 0.0)
            low = np.maximum(low - margin, batch.lower)
            high = np.minimum(high + margin, batch.upper)
            points = batch.rng.uniform(low, high, where=sampling)
            found = batch.evaluate(points, sampling)
            lower = np.isfinite(found) & (found < values)
            if (lower & batch.live).any():
                x[lower], values[lower] = points[lower], found[lower]
                gradients[lower] = batch.evaluate_with_gradient(x, lower)[1][lower]
                batch.move_to(x, lower)
            sampling &= ~lower & (np.isinf(values) | (samples < _PLATEAU_SAMPLES))
        tree.advance(*self._arguments, self._rows, values, gradients, True)

    def move(self) -> Floats:
        """Simulate, then announce and return the next iterates."""
        for _ in range(self._simulations):
            self._advance(as_roots=False)
        tree.act(self.trees, self._rows, self._sharpened, self.policies)
        self._batch.move_to(self.trees.x)
        return self.trees.x.copy()

    def _advance(self, as_roots: bool) -> None:
        values, gradients = self._batch.evaluate_with_gradient(self.trees.x)
        tree.advance(*self._arguments, self._rows, values, gradients, as_roots)
