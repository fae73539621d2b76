"""`lstm-l2o-plus`: its options, and the loop between the search and the network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from optarena import Batch
from optarena_learning.weights import Arrays, load_weights
from optarena_lstm import WEIGHTS
from optarena_lstm.plus.hyperparameters import for_dimension
from optarena_lstm.plus.network import CompiledPolicy, shapes
from optarena_lstm.plus.search import Search, parts

KIND = "lstm-l2o-plus"


def minimize(batch: Batch, arrays: Arrays, use_network: bool) -> None:
    """Run the batch to its end under these weights. Without the network, it is the control."""
    for part in parts(batch):
        search = Search(batch, part, for_dimension(arrays["knobs"], batch.dimension))
        policy = CompiledPolicy(arrays, search)
        for rows in search.steps():
            if use_network:
                policy.apply(policy.advance(rows))


@dataclass(frozen=True)
class LstmL2OPlus:
    """Steps to the minimum of a fitted quadratic, and probes where the fit is uncertain."""

    network: Annotated[
        bool,
        Field(description="If false, the control: the same search with fixed hyperparameters."),
    ] = True
    weights: Annotated[
        Path | None, Field(description="A file from `optarena train lstm-l2o-plus`.")
    ] = None

    def __post_init__(self) -> None:
        self._arrays()

    def _arrays(self) -> Arrays:
        weights = load_weights(self.weights or WEIGHTS / "plus.safetensors", KIND)
        weights.expect(shapes(weights.setting("hidden", int)))
        return weights.arrays

    def minimize_batch(self, batch: Batch) -> None:
        """Search until the budget is spent."""
        minimize(batch, self._arrays(), self.network)
