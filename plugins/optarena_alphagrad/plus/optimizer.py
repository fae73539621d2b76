"""alphagrad-plus: its options, and the loop between the planner and the harness."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from optarena import Batch
from optarena_alphagrad.forward import Singles, chosen_weights, new_activations, pack, shapes
from optarena_alphagrad.plus.features import INPUTS, OUTPUTS, ROOT_INPUTS
from optarena_alphagrad.plus.planner import COLUMNS, Planner, Settings, advance
from optarena_alphagrad.plus.start import first_state

_NO_DECISION_LOG = np.zeros((0, COLUMNS), np.float32)


@dataclass(frozen=True)
class AlphaGradPlus:
    """Plans hops, restarts and descents from the best point, under a learned prior."""

    model: Annotated[
        Literal["trained", "untrained"],
        Field(description="The shipped weights, or a uniform prior."),
    ] = "trained"
    weights: Annotated[
        Path | None, Field(description="A file from `optarena train alphagrad-plus`.")
    ] = None
    search: Annotated[
        bool,
        Field(
            description="If false, it follows the prior alone, and never returns to a better point."
        ),
    ] = True
    exploration: Annotated[
        float, Field(ge=0, le=1, description="The share of moves drawn uniformly.")
    ] = 0.03
    commitment: Annotated[
        float,
        Field(ge=0, le=1, description="The share of descents finished whatever they promise."),
    ] = 0.1

    def __post_init__(self) -> None:
        self._network()

    def _network(self) -> Singles:
        weights = chosen_weights("alphagrad-plus", self.weights, self.model, "trained")
        if weights:
            weights.expect(shapes(INPUTS, OUTPUTS))
        return pack(weights.arrays if weights else None, INPUTS, OUTPUTS)

    def minimize_batch(self, batch: Batch) -> None:
        """Search until the budget is spent."""
        for _ in self.rounds(batch, self._network()):
            pass

    def rounds(
        self, batch: Batch, network: Singles, decision_log: Singles = _NO_DECISION_LOG
    ) -> Iterator[None]:
        """Run the batch under this network, yielding after each evaluation of its rows."""
        x, wanted = batch.x0, np.zeros(batch.size, bool)
        root_inputs = np.zeros((batch.size, ROOT_INPUTS), np.float32)
        activations, bounds = new_activations(INPUTS, OUTPUTS), np.array([batch.lower, batch.upper])
        planner = Planner(network, activations, root_inputs, x, wanted, bounds, decision_log)
        numbers = 1.0 + batch.gradient_cost, float(self.exploration), float(self.commitment)
        settings = Settings(*numbers, bool(self.search), len(decision_log) > 0)
        rows, gradients = None, np.zeros_like(x)
        while len(live := batch.live.nonzero()[0]):
            if not batch.exact_gradient:
                values = batch.evaluate(x)
            elif not batch.gradient_cost:
                values, gradients = batch.evaluate_with_gradient(x)
            else:
                # A row that cannot pay for a gradient ends here, and may have been the last.
                values, gradients = batch.evaluate_with_gradient(x, wanted)
                if (batch.live & ~wanted).any():
                    values = np.where(wanted, values, batch.evaluate(x, ~wanted))
            rows = rows or first_state(batch, values)
            advance(rows, planner, settings, live, values, gradients)
            yield
