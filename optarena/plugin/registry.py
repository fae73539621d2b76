"""Finds plugins through entry points and looks their names up."""

import sys
from collections import defaultdict
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any, Generic, NamedTuple, TypeVar

import pluggy

from optarena.errors import InputError, suggestion
from optarena.plugin.specs import API_VERSION, CommandSpec, Hooks, OptimizerSpec, ProblemSpec, Spec

S = TypeVar("S", bound=Spec)

_HOOKS = [name for name in vars(Hooks) if name.startswith("optarena_")]


@dataclass
class Plugin:
    """One entry point. `error` says why it is disabled, if it is."""

    name: str
    distribution: str
    version: str
    error: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.distribution} {self.version})"


@dataclass(frozen=True)
class Registered(Generic[S]):
    """A spec and the plugin that it came from."""

    spec: S
    plugin: Plugin

    def load(self) -> Any:
        """Import the spec's code."""
        try:
            return resolve_name(self.spec.target)
        except (Exception, SystemExit) as error:
            what = f"{self.spec.target}, which the plugin {self.plugin} offers as {self.spec.name}"
            raise InputError(f"cannot import {what}: {type(error).__name__}: {error}") from error


def is_pattern(name: str) -> bool:
    """Whether a name is a glob."""
    return any(mark in name for mark in "*?[")


def matches(name: str, pattern: str) -> bool:
    """Whether a name equals a pattern or fits it as a glob, in any letter case."""
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or fnmatchcase(name, pattern)


@dataclass
class Catalog(Generic[S]):
    """The registered specs of one kind. `claims` holds, for each name, all that have it."""

    kind: str
    plugins: list[Plugin] = field(default_factory=list)
    claims: defaultdict[str, list[Registered[S]]] = field(default_factory=lambda: defaultdict(list))

    def offers(self, pattern: str = "*") -> list[Registered[S]]:
        """The registered specs whose names fit a glob, duplicates included."""
        names = (name for name in self.claims if matches(name, pattern))
        return [registered for name in names for registered in self.claims[name]]

    def conflict(self, name: str) -> str:
        """Why a name is ambiguous, or an empty string."""
        duplicates = self.claims.get(name, [])
        if len(duplicates) < 2:
            return ""
        if all(duplicate.plugin is duplicates[0].plugin for duplicate in duplicates):
            return f"offered more than once by the plugin {duplicates[0].plugin}; rename one"
        plugins = " and ".join(str(duplicate.plugin) for duplicate in duplicates)
        if len({duplicate.plugin.distribution for duplicate in duplicates}) == 1:
            return f"claimed by the plugins {plugins}; rename it in one of them"
        others = {duplicate.plugin.distribution for duplicate in duplicates} - {"optarena"}
        return f"claimed by the plugins {plugins}; uninstall {' or '.join(sorted(others))}"

    def remedy(self, name: str) -> str:
        """What to do about a name or glob that fits nothing registered."""
        families = [f"{known.partition('.')[0]}.*" for known in self.claims if "." in known]
        own = f"{name.partition('.')[0]}.*".casefold()
        listing = f"optarena list-{self.kind}s"
        if own in map(str.casefold, families):
            listing += f' "{own}"'
        choices = [*self.claims, *families] if is_pattern(name) else self.claims
        return suggestion(name, choices, f"see `{listing}`")

    def find(self, name: str) -> Registered[S]:
        """The spec with this name. Letter case matters only where two names differ in no more."""
        names = [name]
        if name not in self.claims:
            names = [known for known in self.claims if known.casefold() == name.casefold()]
        if not names:
            remedy = self.remedy(name)
            disabled = "".join(f"; the plugin {p} is disabled" for p in self.plugins if p.error)
            why = " (`optarena plugins` says why)" if disabled else ""
            raise InputError(f"{name!r} is not a known {self.kind}; {remedy}{disabled}{why}")
        if len(names) > 1:
            raise InputError(f"{name!r} is ambiguous; write {' or '.join(map(repr, names))}")
        if conflict := self.conflict(names[0]):
            raise InputError(f"{name!r} is {conflict}")
        return self.claims[names[0]][0]


class Registry(NamedTuple):
    """All that the installed plugins register."""

    plugins: list[Plugin]
    optimizers: Catalog[OptimizerSpec]
    problems: Catalog[ProblemSpec]
    commands: Catalog[CommandSpec]

    @property
    def catalogs(self) -> tuple[Catalog[Any], ...]:
        """The optimizers, problems and commands."""
        return self.optimizers, self.problems, self.commands

    def faults(self) -> list[str]:
        """A line for each plugin that failed to load and each name that two plugins claim."""
        lines = [f"plugin {p} is disabled: {p.error}" for p in self.plugins if p.error]
        for catalog in self.catalogs:
            conflicts = ((name, catalog.conflict(name)) for name in catalog.claims)
            lines += [f"{catalog.kind} {name!r} is {why}" for name, why in conflicts if why]
        return lines


def _collect(caller: pluggy.HookCaller, kind: type[S]) -> list[S]:
    """A hook's specs, checked now so that a malformed one cannot break a later listing."""
    specs = [spec for returned in caller() for spec in returned]
    for spec in specs:
        if not isinstance(spec, kind):
            raise TypeError(f"{caller.name} returned {spec!r}; return a list of {kind.__name__}")
        if not isinstance(spec.name, str) or not spec.name.strip() or ":" in spec.name:
            raise ValueError(f"a name is {spec.name!r}; use some text without a colon")
        if not isinstance(spec.target, str) or ":" not in spec.target:
            raise ValueError(f'the target of {spec.name} is {spec.target!r}; use "module:name"')
        modules = spec.needs.modules
        if isinstance(modules, str) or not all(map(str.isidentifier, modules)):
            raise ValueError(f"{spec.name} needs {modules!r}; use a tuple of top-level modules")
    return specs


def _check_hooks(module: object, manager: pluggy.PluginManager) -> None:
    """Refuse the mistakes that would otherwise leave a plugin silently empty."""
    for name in dir(module):
        if manager.parse_hookimpl_opts(module, name) is None and name in _HOOKS:
            raise TypeError(f"{name} is not marked as a hook; put @optarena.hookimpl above it")
    if not (callers := manager.get_hookcallers(module)):
        raise TypeError(f"it has no hooks; mark one of {', '.join(_HOOKS)} with @optarena.hookimpl")
    for caller in callers:
        if caller.name not in _HOOKS:
            raise NameError(f"{caller.name} is not a hook; {suggestion(caller.name, _HOOKS)}")


def _register(point: EntryPoint, plugin: Plugin, into: Registry) -> None:
    module = point.load()
    if (version := getattr(module, "OPTARENA_API", 1)) != API_VERSION:
        raise ImportError(
            f"it is written for plugin API {version!r}, and this optarena has API {API_VERSION};"
            " upgrade the older of the two"
        )
    # A manager for each plugin keeps one plugin's faults from aborting the others' hook calls.
    manager = pluggy.PluginManager("optarena")
    manager.add_hookspecs(Hooks)
    manager.register(module, point.name)
    _check_hooks(module, manager)
    collected: list[list[Any]] = [  # all are checked before any is registered
        _collect(manager.hook.optarena_optimizers, OptimizerSpec),
        _collect(manager.hook.optarena_problems, ProblemSpec),
        _collect(manager.hook.optarena_commands, CommandSpec),
    ]
    for catalog, specs in zip(into.catalogs, collected, strict=True):
        for spec in specs:
            catalog.claims[spec.name].append(Registered(spec, plugin))


@cache
def registry() -> Registry:
    """Load the entry points of the group `optarena`. A broken plugin disables only itself."""
    plugins: list[Plugin] = []
    kinds = "optimizer", "problem", "command"
    found = Registry(plugins, *(Catalog[Any](kind, plugins) for kind in kinds))
    origins: dict[int, tuple[str, str]] = {}
    for point in sorted(entry_points(group="optarena"), key=lambda p: (p.name, p.value)):
        if id(point.dist) not in origins:  # parsing metadata is the slow part of listing
            assert point.dist is not None
            metadata = point.dist.metadata
            origins[id(point.dist)] = metadata["Name"], metadata["Version"]
        plugin = Plugin(point.name, *origins[id(point.dist)])
        plugins.append(plugin)
        try:
            with redirect_stdout(sys.stderr):  # a banner would corrupt `--json`
                _register(point, plugin, found)
        except (Exception, SystemExit) as error:
            plugin.error = f"{type(error).__name__}: {error}"
    return found
