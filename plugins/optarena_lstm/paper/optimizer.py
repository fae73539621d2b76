"""Runs a trained model in lock step."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field

from optarena import Batch, OptionError, Skip
from optarena_learning.weights import Weights, load_weights
from optarena_lstm import WEIGHTS
from optarena_lstm.paper.network import HALF_WIDTH, History, Network, to_box
from optarena_lstm.paper.rescaling import Rescaling

KIND = "lstm-l2o"
_TILE = 64
"""Rows in every call of the network. A matrix product's rounding depends on its shape, so the
last tile is padded, and a run's result is the same in any batch."""

Model = Literal[
    "all",
    "ellipsoidal",
    "discus",
    "bent-cigar",
    "attractive-sector",
    "rosenbrock",
    "different-powers",
    "sharp-ridge",
]


@lru_cache(maxsize=32)
def _network(weights: Weights) -> Network:
    sizes = weights.setting("dimension", int), weights.setting("hidden", int)
    with torch.random.fork_rng(devices=[]):
        network = Network(*sizes)
    weights.expect({name: tuple(value.shape) for name, value in network.state_dict().items()})
    network.load_state_dict(
        {key: torch.tensor(weights.arrays[key]) for key in network.state_dict()}
    )
    return network.requires_grad_(False)


@torch.inference_mode()
def search(network: Network, batch: Batch, rescale: bool = False) -> None:
    """Query until no row is live. The first query is all ones."""
    rows, box = batch.size, batch.box
    padded = -(-rows // _TILE) * _TILE
    device = network.lstm.weight_ih.device
    history = History.empty(padded, batch.dimension)
    rescaling = Rescaling(history)
    x, y = np.ones((padded, batch.dimension)), np.ones(padded)
    states = [None] * (padded // _TILE)
    while batch.live.any():
        y[:rows] = batch.evaluate(to_box(x[:rows], *box))
        history.observe(x, rescaling.scaled(y) if rescale else y)
        tiles = history.inputs(rescaling.offsets() if rescale else None).to(device).split(_TILE)
        queries, states = zip(*map(network, tiles, states), strict=True)  # type: ignore[assignment]
        x = torch.cat(queries).cpu().numpy().astype(float).clip(-HALF_WIDTH, HALF_WIDTH)


@dataclass(frozen=True)
class LstmL2O:
    """An LSTM that reads each query's value and names the next query."""

    model: Annotated[
        Model, Field(description="The l2o.* function that the shipped model was trained on.")
    ] = "all"
    weights: Annotated[
        Path | None, Field(description="A file from `optarena train lstm-l2o`, in place of that.")
    ] = None

    def __post_init__(self) -> None:
        if self.weights:
            if self.model != "all":
                raise OptionError("model", "is given beside `weights`; remove one of them")
            _network(load_weights(self.weights, KIND))

    def _trained_for(self, dimension: int) -> Weights:
        remedy = f"optarena train {KIND} --dimension {dimension}"
        if self.weights:
            weights = load_weights(self.weights, KIND)
            if (own := weights.settings["dimension"]) != dimension:
                made = f"{self.weights.name} is for dimension {own}"
                raise Skip(f"{made}; train another: {remedy} --suite SUITE")
            return weights
        if not (file := WEIGHTS / f"{self.model}-{dimension}.safetensors").exists():
            remedy += "" if self.model == "all" else f" --problem l2o.{self.model}"
            missing = f"no model {self.model!r} is shipped for dimension {dimension}"
            raise Skip(f"{missing}; train one for the option `weights`: {remedy}")
        return load_weights(file, KIND)

    def minimize_batch(self, batch: Batch) -> None:
        """Run the model for this dimension, or skip the runs if there is none."""
        # A user's model is not rescaled, as it has learned the size and offset of its own values.
        search(_network(self._trained_for(batch.dimension)), batch, rescale=self.weights is None)
