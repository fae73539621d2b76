"""What the gate keeps of a cell's runs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from optarena.protocols import Floats, Ints, Mask
from optarena.results import CellResults

Key: TypeAlias = tuple[str, str, int]
"""An optimizer's label, a problem's label and a dimension."""

MISHAPS = ("error", "timeout", "skipped")


def cell_name(key: Key) -> str:
    """A cell in words."""
    return f"{key[0]} on {key[1]} {key[2]}-D"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One cell's runs, in order."""

    evaluations: Ints
    """To success; 0 for a run that did not succeed."""
    values: Floats | None = None
    """The regret, or else the value, of runs that did not succeed; NaN for the others.

    It is kept only where most runs do not succeed, since elsewhere the rate says more.
    """
    mishaps: dict[str, int] = field(default_factory=dict)
    """How many runs ended in each of `MISHAPS`, where any did."""

    def __len__(self) -> int:
        return len(self.evaluations)

    @cached_property
    def won(self) -> Mask:
        """The runs that succeeded."""
        return self.evaluations > 0

    @cached_property
    def successes(self) -> int:
        """How many runs succeeded."""
        return int(self.won.sum())

    @property
    def ran(self) -> bool:
        """Whether any run came to an orderly end."""
        return sum(self.mishaps.values()) < len(self)


def _rounded(values: Floats, digits: int) -> Floats:
    return np.array([f"{value:.{digits}g}" for value in values.tolist()], float)


def outcomes_of(cell: CellResults) -> Outcomes:
    """A cell's outcomes, rounded as a baseline holds them, so that equal runs compare as equal."""
    won = cell["success"] == 1
    evaluations = np.where(won, np.fmax(cell["evaluations_to_success"], 1), 0).astype(np.int64)
    values = None
    if won.mean() < 0.5:
        # A value with no known optimum may carry a large constant, which takes up digits.
        values = _rounded(np.where(won, np.nan, cell.scores), 4 if cell.case["known_value"] else 9)
    counts = {status: int((cell.status == status).sum()) for status in MISHAPS}
    return Outcomes(evaluations, values, {status: n for status, n in counts.items() if n})
