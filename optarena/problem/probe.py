"""What a few uncharged calls, made before any run, show of a user's objective."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

DOUBLE, SINGLE = 2.0**-52, 2.0**-23
MOST_CALLS = 4

_ROUNDING_STEPS = 64
"""A sum that is taken in another order may differ by this many units in the last place."""
_ACROSS_MACHINES = 1e-9
"""Another processor or library may move a value by this share of the function's variation."""
_NOISE_MARGIN = 20
"""A noisy value has changed if it moves by this many times the largest difference between draws."""


def fits_single(values: ArrayLike) -> NDArray[np.bool_]:
    """Which values a 32-bit float holds exactly. A result computed in 64 bits rarely fits."""
    doubles = np.asarray(values, float)
    with np.errstate(over="ignore", under="ignore"):
        fits: NDArray[np.bool_] = doubles.astype(np.float32) == doubles
    return fits


def differ(a: float, b: float) -> bool:
    """Whether two values of one point differ by more than a double's rounding."""
    return abs(a - b) > _ROUNDING_STEPS * DOUBLE * max(abs(a), abs(b))


def _finite(draws: Iterable[float | None]) -> list[float]:
    return [value for value in draws if value is not None]


@dataclass(frozen=True)
class Probe:
    """The record of a probe. Its fields are JSON data, and are stored with the results."""

    values: Sequence[Sequence[float | None]] = ()
    """The calls at each point, with None for no value. The first point is run 0's start."""
    seconds: float | None = None
    """The time of the quickest call."""
    stated_noisy: bool | None = None
    """What the suite or the problem says of noise, if anything."""
    scores: Sequence[float | None] = ()
    """Two calls of the function that judges answers, if there is one, at the first point."""

    @property
    def _draws(self) -> list[list[float]]:
        return [found for draws in self.values if (found := _finite(draws))]

    @property
    def _repeated(self) -> list[list[float]]:
        return [draws for draws in self._draws if len(draws) > 1]

    @property
    def noise(self) -> float:
        """The largest difference between two calls at one point; 0 if they all agree."""
        gaps = (abs(a - b) for a, b, *_ in self._repeated if differ(a, b))
        return max(gaps, default=0.0)

    @property
    def variation(self) -> float:
        """The difference between the values at the first two points that have one, or 0."""
        firsts = [draws[0] for draws in self._draws]
        return abs(firsts[1] - firsts[0]) if len(firsts) > 1 else 0.0

    @property
    def noisy(self) -> bool | None:
        """Whether the objective has randomness of its own, or None if the calls do not tell.

        They do not if no value was repeated, if all lie on one plateau, such as a penalty, or if
        all are 0 or 1, as the outcomes of a random trial are.
        """
        if self.stated_noisy is not None:
            return self.stated_noisy
        if self.noise:
            return True
        levels = {draws[0] for draws in self._draws}
        on_plateau = len(self._draws) > 1 and len(levels) == 1
        return False if self._repeated and not on_plateau and not levels <= {0, 1} else None

    @property
    def precision(self) -> float:
        """The relative rounding of the values. Numbers of few bits, like counts, do not tell."""
        values = [value for draws in self._draws for value in draws]
        is_long = [value % 1 != 0 and math.frexp(value)[0] * 2**16 % 1 != 0 for value in values]
        return SINGLE if any(is_long) and fits_single(values).all() else DOUBLE

    def _tolerance(self, value: float) -> float:
        rounding = _ROUNDING_STEPS * self.precision
        variation = min(self.variation, abs(value))
        return rounding * abs(value) + max(_ACROSS_MACHINES, rounding) * variation

    def _has_same_draws(self, other: "Probe") -> bool:
        """Whether the noise came out alike, as it does when it is drawn from the run's `rng`."""
        ours, theirs = ([a - b for a, b, *_ in probe._repeated] for probe in (self, other))
        return len(ours) == len(theirs) and np.allclose(ours, theirs, 0, 1e-6 * self.noise)

    def change_from(self, older: "Probe") -> str:
        """How the function has changed since an older probe, or an empty string if it has not."""
        if self.scores and (change := Probe([self.scores]).change_from(Probe([older.scores]))):
            return change.replace("its value", "its score")
        noise = max(self.noise, older.noise)
        if not noise and (self.stated_noisy or older.stated_noisy):
            return ""
        allowance = 0.0 if noise and self._has_same_draws(older) else _NOISE_MARGIN * noise
        for index, pair in enumerate(zip(older.values, self.values, strict=False)):
            was, now = map(_finite, pair)
            if was and now and abs(now[0] - was[0]) > allowance + older._tolerance(was[0]):
                where = "a probe's point" if index else "the start of run 0"
                return f"its value at {where} is {now[0]:.15g}, and was {was[0]:.15g}"
        return ""
