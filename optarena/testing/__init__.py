"""Conformance checks that a plugin's tests call in one line."""

from optarena.testing.failure import ConformanceError
from optarena.testing.optimizers import check_optimizer
from optarena.testing.problems import check_problem

__all__ = ["ConformanceError", "check_optimizer", "check_problem"]
