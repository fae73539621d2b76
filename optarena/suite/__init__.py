"""Reads a suite, from a file or a dict, and resolves it into a plan."""

from optarena.suite.resolve import plan_cases, plan_suite
from optarena.suite.source import SuiteLike

__all__ = ["SuiteLike", "plan_cases", "plan_suite"]
