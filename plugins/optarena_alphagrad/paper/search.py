"""The one search behind training and use. Every simulation is an evaluation of the batch."""

import numpy as np

from optarena import Batch
from optarena.protocols import Floats
from optarena_alphagrad.forward import Singles
from optarena_alphagrad.paper import mdp, tree


class Search:
    """The agents of a batch's rows. A step is `observe`, then `move`."""

    def __init__(
        self,
        batch: Batch,
        network: Singles,
        settings: tree.Settings,
        ends: mdp.Ends,
        simulations: int,
        temperature: float,
    ) -> None:
        self.trees = tree.new_trees(simulations, mdp.walls_of(batch), batch.rng.states, network)
        self.policies = np.zeros_like(self.trees.root_noise)
        """The refined policies of the latest move."""
        self._batch, self._simulations = batch, simulations
        self._arguments = self.trees, settings, ends
        self._sharpened = (np.arange(simulations + 1) / max(simulations, 1)) ** (1 / temperature)
        self.trees.x[:] = batch.x0
        batch.move_to(self.trees.x)

    def observe(self) -> Floats:
        """Evaluate the iterates, root a new tree at each, and return their values."""
        self._rows = np.flatnonzero(self._batch.live)
        return self._grow(planting=True)

    def move(self) -> Floats:
        """Simulate, then announce and return the next iterates."""
        for _ in range(self._simulations):
            self._grow(planting=False)
        tree.act(self.trees, self._rows, self._sharpened, self.policies)
        self._batch.move_to(self.trees.x)
        return self.trees.x.copy()

    def _grow(self, planting: bool) -> Floats:
        values, gradients = self._batch.evaluate_with_gradient(self.trees.x)
        tree.grow(*self._arguments, self._rows, values, gradients, planting)
        return values
