"""The options that every `optarena train` command has, and the problems that `--suite` names."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from optarena import InputError
from optarena.training import TrainingProblem, load_problems

_FILE = click.Path(dir_okay=False, path_type=Path)
_OPTIONS = [
    click.option("--out", type=_FILE, help="The weights file.  [default: NAME.safetensors]"),
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Decides the whole training."
    ),
    click.option("--suite", type=_FILE, help="Train on this suite's problems."),
    click.option("--device", default="cpu", help="Where torch learns: cpu, cuda, cuda:1, mps."),
    click.option("--resume", is_flag=True, help="Go on from the checkpoint beside --out."),
    click.option("--overwrite", is_flag=True, help="Replace the files of an earlier training."),
]
_NOT_IN_THE_RESULT = ("out", "resume", "overwrite")


@dataclass(frozen=True)
class Job:
    """What a `train` command was asked for, beyond its own options."""

    kind: str
    out: Path
    seed: int = 0
    suite: Path | None = None
    device: str = "cpu"
    resume: bool = False
    overwrite: bool = False
    command: str = ""
    """The command that repeats the training. It names files without their folders."""


def problems_in_one_dimension(suite: Path, dimension: int | None) -> list[TrainingProblem]:
    """A suite's problems in this dimension, which may be None if the suite has only one."""
    problems = load_problems(suite)
    chosen = [problem for problem in problems if dimension in (None, problem.dimension)]
    if len({problem.dimension for problem in chosen}) != 1:
        listed = ", ".join(map(str, sorted({problem.dimension for problem in problems})))
        remedy = "choose one of its own with --dimension"
        raise InputError(f"{suite} has the dimensions {listed}; {remedy}")
    return chosen


def problems_with_known_minimum(suite: Path | None) -> list[TrainingProblem]:
    """A suite's problems, for a training that measures regret. There are none without a suite."""
    problems = load_problems(suite) if suite else []
    for problem in problems:
        if not problem.known_value:
            remedy = "give it `optimum_value`, since training measures regret"
            raise InputError(f"{suite}: the optimum of {problem.label} is unknown; {remedy}")
    return problems


def _command_line(kind: str, context: click.Context) -> str:
    words = ["optarena", "train", kind]
    for parameter in context.command.params:
        name = parameter.name or ""
        value = context.params.get(name)
        typed = context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
        if name in _NOT_IN_THE_RESULT or not (typed or name == "seed"):
            continue
        if isinstance(value, bool):
            words += parameter.opts[:1] if value else parameter.secondary_opts[:1]
            continue
        for item in value if isinstance(value, tuple) else [value]:
            flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
            words += [*flag, item.name if isinstance(item, Path) else str(item)]
    return shlex.join(words)


def train_command(kind: str) -> Callable[[Callable[..., None]], click.Command]:
    """Make `optarena train KIND` from `f(job, **options)`. Put it above f's `click.option`s."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def invoke(**given: Any) -> None:
            common = {f.name: given.pop(f.name) for f in fields(Job) if f.name in given}
            common["out"] = common["out"] or Path(f"{kind}.safetensors")
            command = _command_line(kind, click.get_current_context())
            function(Job(kind=kind, command=command, **common), **given)

        for option in reversed(_OPTIONS):
            option(invoke)
        return click.command(kind, context_settings={"show_default": True})(invoke)

    return decorate
