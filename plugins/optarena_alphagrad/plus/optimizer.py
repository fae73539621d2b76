"""alphagrad-plus: its options, and the loop between the planner and the harness."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from optarena import Batch
from optarena.protocols import Floats
from optarena_alphagrad.forward import Singles, chosen_weights, new_activations, pack, shapes
from optarena_alphagrad.plus import state
from optarena_alphagrad.plus.features import INPUTS, OUTPUTS, ROOT_INPUTS
from optarena_alphagrad.plus.planner import COLUMNS, Planner, Settings, advance

_NO_JOURNAL = np.zeros((0, COLUMNS), np.float32)


def _start(batch: Batch) -> tuple[state.Row, Floats]:
    """The runs' state at their start points, and the frame that it is kept in."""
    low, high = batch.start_box
    x0, wide = batch.x0, batch.upper - batch.lower
    fallback = np.where((wide > 0) & (wide < np.inf), wide, np.maximum(np.abs(low), 1.0))
    unit = np.minimum(np.where(high > low, high - low, fallback), 1e150)
    space = np.array([batch.lower, batch.upper, low, high]) / unit
    exact = state.PRICED if batch.gradient_cost else state.FREE
    rows = state.new_rows(
        space, batch.rng.states, exact if batch.exact_gradient else state.DIFFERENCES
    )
    rows.vectors[:, state.TRIAL] = x0 / unit
    # Bounds such as 1e9 often mean none, and then the start point says more about the scale.
    size = np.maximum(np.abs(x0).max(axis=1, keepdims=True), 1.0)
    rows.vectors[:, state.REACH] = np.minimum(0.1, 10 * size / unit)
    return rows, np.array([unit, batch.lower, batch.upper])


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
        self, batch: Batch, network: Singles, journal: Singles = _NO_JOURNAL
    ) -> Iterator[None]:
        """Run the batch under this network, yielding after each evaluation of its rows."""
        rows, frame = _start(batch)
        x, wanted = batch.x0, np.zeros(batch.size, bool)
        root_inputs = np.zeros((batch.size, ROOT_INPUTS), np.float32)
        activations = new_activations(INPUTS, OUTPUTS)
        planner = Planner(network, activations, root_inputs, x, wanted, frame, journal)
        numbers = 1.0 + batch.gradient_cost, float(self.exploration), float(self.commitment)
        settings = Settings(*numbers, bool(self.search), len(journal) > 0)
        gradients = np.zeros_like(x)
        while len(live := batch.live.nonzero()[0]):
            if rows.gradients == state.FREE:
                values, gradients = batch.evaluate_with_gradient(x)
            elif rows.gradients == state.DIFFERENCES:
                values = batch.evaluate(x)
            else:
                values, gradients = batch.evaluate_with_gradient(x, wanted)
                if (batch.live & ~wanted).any():
                    values = np.where(wanted, values, batch.evaluate(x, ~wanted))
            advance(rows, planner, settings, live, values, gradients)
            yield
