"""Ends an optimizer's loop when it asks for more than its run has."""

from typing import NoReturn

from optarena.errors import RunEnded
from optarena.harness.meter import Meter


def end_run(meter: Meter) -> NoReturn:
    """Refuse a request."""
    raise RunEnded
