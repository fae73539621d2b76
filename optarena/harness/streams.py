"""One random stream for each run, derived from the suite's seed."""

import hashlib
import json
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from optarena.compiled import kernel, next_normal, next_uniform
from optarena.typing import Floats, Ints, Mask, Words

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _scramble(words: Words) -> Words:
    """SplitMix64's finalizer (Steele, Lea and Flood, 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def derive_seeds(indices: Ints, *purpose: str | int) -> Words:
    """A seed for each index that depends on nothing but that index and the purpose."""
    key = hashlib.blake2b(json.dumps(purpose).encode(), digest_size=8).digest()
    return _scramble(np.frombuffer(key, "<u8") + indices.astype(np.uint64) * _GOLDEN)


@kernel
def _fill(states: Words, where: Mask, normal: bool, out: Floats) -> None:
    for row in range(len(out)):
        if where[row]:
            for column in range(out.shape[1]):
                out[row, column] = next_normal(states, row) if normal else next_uniform(states, row)


class Streams:
    """A random stream for each row. A draw of `shape` returns an array of (rows, *shape).

    Rows outside `where` get zeros and keep their place in their stream.
    """

    def __init__(self, seeds: Words) -> None:
        self.seeds = seeds
        self.states: Words = _scramble(seeds[:, None] + np.arange(1, 5, dtype=np.uint64) * _GOLDEN)
        """(rows, 4): for `optarena.compiled.next_uniform` and `next_normal`, inside a kernel."""

    def _draw(self, normal: bool, shape: int | tuple[int, ...], where: Mask | None) -> Floats:
        rows = len(self.states)
        out = np.zeros((rows, shape) if isinstance(shape, int | np.integer) else (rows, *shape))
        mask = np.ones(rows, bool)
        if where is not None:
            mask[:] = where
        _fill(self.states, mask, normal, out.reshape(rows, -1))
        return out

    def random(self, shape: int | tuple[int, ...] = (), where: Mask | None = None) -> Floats:
        """Uniform in [0, 1)."""
        return self._draw(False, shape, where)

    def standard_normal(
        self, shape: int | tuple[int, ...] = (), where: Mask | None = None
    ) -> Floats:
        """Normal, with mean 0 and deviation 1."""
        return self._draw(True, shape, where)

    def uniform(
        self,
        low: ArrayLike,
        high: ArrayLike,
        shape: int | tuple[int, ...] | None = None,
        where: Mask | None = None,
    ) -> Floats:
        """Uniform between `low` and `high`, by default in their shape."""
        low, width = np.asarray(low, float), np.subtract(high, low, dtype=float)
        out = self.random(width.shape if shape is None else shape, where)
        out *= width
        out += low
        return out

    def generator(self, row: int) -> np.random.Generator:
        """A NumPy generator that starts where the row's stream stands."""
        bits = np.random.SFC64(int(self.seeds[row]))
        state = bits.state
        state["state"]["state"] = self.states[row].copy()
        bits.state = state
        return np.random.Generator(bits)


class Generators:
    """NumPy generators for an objective's own noise: one for each row, made on first use."""

    def __init__(self, streams_for: Callable[[str], Streams]) -> None:
        self._streams_for = streams_for
        self._streams: Streams | None = None
        self._made: dict[int, np.random.Generator] = {}

    def __call__(self, row: int) -> np.random.Generator:
        """The row's generator."""
        if row not in self._made:
            self._streams = self._streams or self._streams_for("objective")
            self._made[row] = self._streams.generator(row)
        return self._made[row]

    def restart(self, purpose: str) -> None:
        """Move every generator to a stream that does not depend on what has been drawn so far."""
        self._streams = self._streams_for(purpose)
        for row, generator in self._made.items():
            generator.bit_generator.state = self._streams.generator(row).bit_generator.state
