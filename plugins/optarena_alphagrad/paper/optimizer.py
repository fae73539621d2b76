"""AlphaGrad in use: frozen weights, and a search that sees neither goal nor boundary."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from optarena import Batch, Skip
from optarena_alphagrad.forward import Singles, chosen_weights, pack, shapes
from optarena_alphagrad.paper import mdp, tree
from optarena_alphagrad.paper.search import Search
from optarena_learning.weights import Weights

MAX_DIMENSION = 32


@dataclass(frozen=True)
class AlphaGrad:
    """Monte Carlo tree search over a step on each axis (Natarajan et al., Algorithm 2)."""

    model: Annotated[
        Literal["clean", "noisy", "untrained"],
        Field(description="Shipped weights, trained without or with noise; or a uniform prior."),
    ] = "clean"
    weights: Annotated[
        Path | None, Field(description="A file from `optarena train alphagrad`.")
    ] = None
    simulations: Annotated[
        int, Field(ge=0, le=1000, description="For each step. With 0 the prior alone decides.")
    ] = 50
    temperature: Annotated[
        float, Field(ge=0.01, description="Actions are drawn by visits^(1 / temperature).")
    ] = 0.2
    c_puct: Annotated[float, Field(ge=0, le=1e6, description="The weight of the prior.")] = 1.0
    discount: Annotated[float, Field(ge=0, le=1, description="Of rewards along a path.")] = 0.9
    backup: Annotated[
        Literal["discounted", "leaf"],
        Field(description="What an edge gets: the path's return, or the leaf's reward alone."),
    ] = "discounted"
    position_noise: Annotated[
        float, Field(ge=0, description="Deviation of noise on the position that the network sees.")
    ] = 0.0

    def __post_init__(self) -> None:
        self._load()

    def _load(self) -> Weights | None:
        weights = chosen_weights("alphagrad", self.weights, self.model, "clean")
        if weights:
            weights.expect(shapes(*tree.network_sizes(weights.setting("dimension", int))))
        return weights

    def minimize_batch(self, batch: Batch) -> None:
        """Step until the budget is spent."""
        weights, dimension = self._load(), batch.dimension
        if dimension > MAX_DIMENSION:
            raise Skip(f"it works in at most {MAX_DIMENSION} dimensions; use alphagrad-plus")
        if weights and (trained := weights.settings["dimension"]) != dimension:
            command = f"optarena train alphagrad --dimension {dimension} --out FILE"
            remedy = f"run `{command}` and set `options: {{weights: FILE}}`"
            raise Skip(f"its weights are for dimension {trained}; {remedy}")
        self.play(batch, pack(weights.arrays if weights else None, *tree.network_sizes(dimension)))

    def settings(self, noise_share: float = 0.0) -> tree.Settings:
        """The options that the tree reads."""
        numbers = float(self.c_puct), float(self.discount)
        return tree.Settings(
            *numbers, self.backup == "leaf", float(self.position_noise), noise_share
        )

    def play(self, batch: Batch, network: Singles) -> None:
        """Run the batch to its end under this network."""
        settings, termination = self.settings(), mdp.no_termination(batch.size, batch.dimension)
        search = Search(batch, network, settings, termination, self.simulations, self.temperature)
        search.observe_start()
        while batch.live.any():
            search.move()
            if batch.live.any():
                search.observe()
