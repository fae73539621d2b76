"""`baseline` and `check`, and the options that make `run` a gate."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from optarena.errors import InputError

if TYPE_CHECKING:
    from optarena.plan import Plan
    from optarena.results import Results

_Command = TypeVar("_Command", bound=Callable[..., Any])
_FILE = click.Path(dir_okay=False, path_type=Path)


def gate_options(command: _Command) -> _Command:
    """Add the gate's options. The command collects them as `**gate`, for `start_gate`."""
    options = [
        click.option("--baseline", type=_FILE, help="Fail if the results are worse than this."),
        click.option("--junit", type=_FILE, help="Write the gate's verdict as JUnit XML."),
        click.option("--markdown", type=_FILE, help="Write the gate's verdict as Markdown."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def start_gate(plan: Plan, **options: Any) -> Callable[[Results], bool]:
    """Refuse a baseline that does not fit the plan; return what judges the plan's results."""
    if plan.floors or any(options.values()):
        raise InputError("floors and baselines cannot be checked yet")
    return lambda results: True
