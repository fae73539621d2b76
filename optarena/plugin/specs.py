"""Light descriptions of what a plugin registers, and the hooks that return them.

A plugin's entry-point module imports only this much, so listing never loads a heavy library.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import requires
from importlib.util import find_spec
from typing import Any

import pluggy

API_VERSION = 1
"""A plugin module states the version that it was written for as `OPTARENA_API`."""

_OLDEST_MINOR_VERSION = 11

hookimpl = pluggy.HookimplMarker("optarena")
_hookspec = pluggy.HookspecMarker("optarena")


@cache
def _requirements(distribution: str) -> list[str]:
    return requires(distribution) or []


def _packages_of(distribution: str, extra: str, minor_version: int) -> list[str]:
    """What an extra installs on that version of Python 3."""
    from packaging.markers import Marker  # imported here to keep `import optarena` fast

    setting = {"extra": extra, "python_version": f"3.{minor_version}"}
    packages = []
    for line in _requirements(distribution):
        package, _, marker = line.partition(";")
        if extra in marker and Marker(marker).evaluate(setting):
            packages.append(package.strip())
    return packages


def install_command(extra: str, distribution: str = "optarena") -> str:
    """Advice on how to add an `extra` of an installed `distribution`, for `Needs.install`.

    The command names the extra's own packages, so it works wherever the distribution came from.
    The text ends with the command, so that the rest of its line can be copied to a shell.
    """
    minor = sys.version_info.minor
    advice = f"add the extra {distribution}[{extra}]"
    for older in range(minor, _OLDEST_MINOR_VERSION - 1, -1):
        if packages := _packages_of(distribution, extra, older):
            if older != minor:
                advice = f"it does not install on Python 3.{minor}; use 3.{older}, and {advice}"
            quoted = " ".join(f'"{package}"' for package in packages)
            return f"{advice} with: pip install {quoted}"
    return advice


@cache
def _importable(module: str) -> bool:
    return find_spec(module) is not None


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What an optimizer or problem requires. Runs whose problem lacks it are `skipped`."""

    gradient: bool = False
    bounds: bool = False
    """Finite bounds on every coordinate."""
    min_dimension: int = 1
    max_dimension: int | None = None
    modules: tuple[str, ...] = ()
    """Top-level modules that must be importable."""
    install: str = ""
    """The command that provides `modules`."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A name, and where its code is."""

    name: str
    target: str
    """The code, as `module:attribute`. It is imported only when it is used."""
    summary: str = ""
    citation: str = ""
    needs: Needs = Needs()
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments that make the target this variant. Users cannot set them."""
    refusal: str = ""
    """Why the name cannot run at all, if that is so."""

    @property
    def unavailable(self) -> str:
        """The reason that this cannot run here, or an empty string."""
        if missing := [module for module in self.needs.modules if not _importable(module)]:
            remedy = self.needs.install or f"pip install {' '.join(missing)}"
            return self.refusal or f"needs {', '.join(missing)}: {remedy}"
        return self.refusal


@dataclass(frozen=True, kw_only=True)
class OptimizerSpec(Spec):
    """An optimizer: a function `f(run, **options)`, or a class built from its options."""

    cost: float = 5e-6
    """Rough seconds per evaluation. It sizes and orders tasks and enters no score."""
    adapts: str = ""
    """A base class, as `module.qualname`. A user's subclass of it runs through this optimizer,
    which gets an `optarena.adapters.CodeRef` for the subclass as its argument `wrapped`."""


@dataclass(frozen=True, kw_only=True)
class ProblemSpec(Spec):
    """A problem: a class or factory that takes options and returns a `Problem`."""

    dimensions: tuple[int, ...] = ()
    """The only dimensions that it has. If empty, any that `needs` allows."""
    shift: bool = False
    """Whether the harness moves the optimum by default. The optimum must be known and global."""
    cost: float = 0.0
    """Rough seconds per evaluation, where that is more than a microsecond."""
    variant_of: str = ""
    """Another problem that is the same function, such as this one without bounds."""
    coco_number: int | None = None
    """Its number in COCO's bbob suite, if it is one of those functions. Exports keep the number."""


@dataclass(frozen=True, kw_only=True)
class CommandSpec(Spec):
    """A click command, named by its words: `train alphagrad`."""


class Hooks:
    """A plugin implements any of these, marked with `optarena.hookimpl`."""

    @_hookspec
    def optarena_optimizers(self) -> Sequence[OptimizerSpec] | None:
        """The optimizers that the plugin registers."""

    @_hookspec
    def optarena_problems(self) -> Sequence[ProblemSpec] | None:
        """The problems that the plugin registers."""

    @_hookspec
    def optarena_commands(self) -> Sequence[CommandSpec] | None:
        """The commands that the plugin adds to the command line."""
