"""What an optimizer is."""

from typing import Protocol, runtime_checkable

from optarena.harness.batch import Batch
from optarena.harness.run import Run


@runtime_checkable
class Optimizer(Protocol):
    """Drives one run at a time."""

    def minimize(self, run: Run) -> None:
        """Evaluate points until the harness ends the run, or return early."""


@runtime_checkable
class BatchOptimizer(Protocol):
    """Drives many runs in lock step."""

    def minimize_batch(self, batch: Batch) -> None:
        """Evaluate points until no row is live, or return early."""
