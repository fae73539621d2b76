"""How small a fall in success a suite would catch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from optarena.gate.compare import SUCCESS_SHARE, Criteria
from optarena.gate.outcomes import Outcomes
from optarena.protocols import Floats

POWER = 0.8
FIVE_POINTS = 0.05
_DROPS = np.arange(1, 201) / 200


def runs_needed(rate: ArrayLike, drop: ArrayLike, cells: int, criteria: Criteria) -> Floats:
    """The runs that catch a drop in one of some cells with `POWER`; infinite if none would.

    This is Connor's (1987) formula with a continuity correction. It takes the runs before and
    after to be independent, which pairing only improves on.
    """
    rate, drop = np.asarray(rate, float), np.asarray(drop, float)
    discordant = rate * (1 - rate + drop) + (1 - rate) * (rate - drop)
    margin = drop - criteria.success_tolerance
    with np.errstate(all="ignore"):
        scatter = ndtri(POWER) * np.sqrt(np.maximum(discordant - drop**2, 0))
        reach = scatter - ndtri(criteria.level * SUCCESS_SHARE / cells) * np.sqrt(discordant)
        significant = ((reach + np.sqrt(reach**2 + 4 * drop)) / (2 * drop)) ** 2
        needed = np.ceil(np.maximum(significant, (scatter / margin) ** 2))
    return np.where((drop <= rate) & (margin > 0), needed, np.inf)


@dataclass(frozen=True)
class Sensitivity:
    """What the tests of success can see."""

    drops: Floats
    """For each cell with successes, the least fall that it catches; infinite if none."""
    runs_for_five_points: float
    """Enough for every cell; infinite if no cell can fall so far and fail."""

    def __str__(self) -> str:
        seen = 100 * self.drops[np.isfinite(self.drops)]
        blind = len(self.drops) - len(seen)
        text = "These runs are too few to catch any fall in success."
        if len(seen):
            span = " to ".join(dict.fromkeys(f"{drop:g}" for drop in (seen.min(), seen.max())))
            text = f"This suite catches a fall in success of {span} points"
            text += ", depending on the cell," * bool(np.ptp(seen))
            text += f" with at least {POWER:.0%} power"
            text += f"; in {blind:,} of {len(self.drops):,} cells it catches none" * bool(blind)
            text += "."
        if np.isfinite(self.runs_for_five_points):
            return (
                f"{text} Catching five points takes {self.runs_for_five_points:,.0f} runs a cell."
            )
        return f"{text} At these rates and this tolerance, no number of runs catches five points."


def sensitivity(cells: Sequence[Outcomes], criteria: Criteria) -> Sensitivity | None:
    """The reach of a baseline's cells that define success; None if no run of them succeeded."""
    counts = np.array([(cell.successes, len(cell)) for cell in cells if cell.successes])
    if not len(counts):
        return None
    rates, runs = counts[:, :1] / counts[:, 1:], counts[:, 1:]
    caught = runs_needed(rates, _DROPS, len(cells), criteria) <= runs
    five = runs_needed(rates, FIVE_POINTS, len(cells), criteria)
    return Sensitivity(
        np.where(caught, _DROPS, np.inf).min(axis=1), max(five[np.isfinite(five)], default=np.inf)
    )
