"""What every optimizer may know about the problem."""

import numpy as np

from optarena.harness.meter import Meter
from optarena.typing import Floats


class View:
    """The facts that `Run` and `Batch` share. Each array is the caller's own copy."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        case = meter.case
        self.dimension: int = case.dimension  # D, which leaves out the fixed variables
        self.budget: int = case.budget  # evaluations for each run
        self.lower: Floats = case.lower.copy()
        """The bounds, (D,), infinite where the problem has none."""
        self.upper: Floats = case.upper.copy()
        self.clipped: bool = meter.state.rules.clip
        """True under `outside: clip`; false where any point may be evaluated."""
        self.exact_gradient: bool = meter.state.rules.exact_gradient
        """False where gradients are finite differences."""
        self.gradient_cost: int = case.gradient_cost if self.exact_gradient else case.dimension
        """The evaluations that a gradient costs on top of its value."""
        self.noisy: bool = case.noise > 0 or bool(case.noisy)
        """True where a point's value differs from call to call."""

    @property
    def start_box(self) -> tuple[Floats, Floats]:
        """The (D,) lower and upper ends of the finite box that start points come from."""
        return self._meter.case.start_lower.copy(), self._meter.case.start_upper.copy()

    @property
    def box(self) -> tuple[Floats, Floats]:
        """A finite box to search: the bounds, or the start box's faces where they are infinite."""
        case = self._meter.case
        return (
            np.where(np.isfinite(case.lower), case.lower, case.start_lower),
            np.where(np.isfinite(case.upper), case.upper, case.start_upper),
        )
