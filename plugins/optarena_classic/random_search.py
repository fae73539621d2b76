"""Random search."""

from dataclasses import dataclass

from optarena import Batch

_NUMBERS_PER_ROUND = 2**18


@dataclass(frozen=True)
class RandomSearch:
    """The start point, then uniform samples of the box (Brooks, 1958)."""

    def minimize_batch(self, batch: Batch) -> None:
        """Sample in large populations, since no sample depends on another."""
        lower, upper = batch.box
        batch.evaluate(batch.x0)
        most = max(1, _NUMBERS_PER_ROUND // (batch.size * batch.dimension))
        while left := int(batch.remaining.max()):
            shape = min(most, left), batch.dimension
            batch.evaluate(batch.rng.uniform(lower, upper, shape, where=batch.live))
