"""`describe`."""

import inspect
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from pydantic import PydanticUserError, TypeAdapter

from optarena.cli.main import warn_of_faults
from optarena.errors import InputError, suggestion
from optarena.plan.model import plain
from optarena.plugin.options import REQUIRED, _parameters, options_of
from optarena.plugin.registry import Registered, is_pattern, registry
from optarena.plugin.specs import ProblemSpec, Spec
from optarena.usercode.references import CodeRef, is_lock_step, is_ready_made

_LIMITS = {"exclusiveMinimum": ">", "minimum": ">=", "exclusiveMaximum": "<", "maximum": "<="}
_TYPES = {"boolean": "true or false", "array": "list", "object": "mapping", "string": "text"}


class OptionRow(NamedTuple):
    """An option as users read it, with values spelt as in a suite."""

    name: str
    default: str
    values: str
    description: str


def _spelt(value: Any) -> str:
    data = plain(value)
    return data if isinstance(data, str) and data else json.dumps(data)


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(_allowed, schema["anyOf"])))
    if "enum" in schema or "const" in schema:
        return " or ".join(map(_spelt, schema.get("enum") or [schema["const"]]))
    kind = schema.get("format") or schema.get("type", "any")
    limits = [f"{sign} {schema[key]:g}" for key, sign in _LIMITS.items() if key in schema]
    return f"{_TYPES.get(kind, kind)} {', '.join(limits)}".strip()


def _values(annotation: Any) -> str:
    try:
        return _allowed(TypeAdapter(annotation).json_schema())
    except PydanticUserError:  # a type that only Python can give
        return "a Python object"


def option_rows(spec: Spec, code: Any) -> list[OptionRow]:
    """The options that a suite may set."""
    return [
        OptionRow(
            option.name,
            "required" if option.default is REQUIRED else _spelt(option.default),
            _values(option.annotation),
            option.description,
        )
        for option in options_of(code, spec.fixed, takes_run=not isinstance(spec, ProblemSpec))
    ]


def dimensions(spec: Spec) -> str:
    """The dimensions that a spec allows, in words."""
    if isinstance(spec, ProblemSpec) and spec.dimensions:
        return ", ".join(map(str, spec.dimensions))
    least, most = spec.needs.min_dimension, spec.needs.max_dimension
    return f"{least} to {most}" if most else f"{least} or more"


def _facts(offer: Registered[Any], code: Any) -> Iterator[tuple[str, str]]:
    spec, needs = offer.spec, offer.spec.needs
    yield "Citation", spec.citation
    yield "Plugin", str(offer.plugin)
    yield "Dimensions", dimensions(spec)
    if isinstance(spec, ProblemSpec):
        yield "Shifted", "by default" if spec.shift else "not by the harness"
        return
    yield "Uses", "values and gradients" if needs.gradient else "values only"
    yield "Needs", "finite bounds" if needs.bounds else ""
    if code is not None:
        yield "Runs", "in lock step" if is_lock_step(code) else "one at a time"


def _show(spec: Spec, code: Any, facts: Iterable[tuple[str, str]] = ()) -> None:
    page = click.HelpFormatter(max_width=100)
    page.write_text(f"{spec.name}: {spec.summary}" if spec.summary else spec.name)
    if facts := [fact for fact in facts if fact[1]]:
        with page.indentation():
            page.write_dl(facts)
    rows = [] if code is None else option_rows(spec, code)
    options = [(f"{r.name}: {r.default}", f"{r.description} [{r.values}]".strip()) for r in rows]
    if code is not None and any(p.kind is p.VAR_KEYWORD for p in _parameters(code, False)):
        options.append(("...", "Passed on as keyword arguments; see the method's own docs."))
    if options:
        with page.section("Options"):
            page.write_dl(options)
    click.echo(page.getvalue(), nl=False)
    if spec.unavailable:  # on one line, since it may hold a command to copy
        click.echo(f"\nUnavailable: {spec.unavailable}")


def _show_users(name: str) -> None:
    """An optimizer or an objective: in both, the options follow the first parameter."""
    try:
        code = CodeRef(name, Path.cwd()).load()
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"cannot load {name}: {kind}{error}") from error
    if not callable(code) and not is_ready_made(code):
        raise InputError(f"{name} is a {type(code).__name__}; name a function or class")
    summary = (inspect.getdoc(code) or "").partition("\n")[0]
    _show(Spec(name=name, target=name, summary=summary), code)


@click.command()
@click.argument("name")
def describe(name: str) -> None:
    """Show what the optimizer or problem NAME is, what it needs, and its options.

    NAME may be your own, as in mine.py:climb.
    """
    if ":" in name:
        _show_users(name)
        return
    if name.endswith(".py"):
        raise InputError(f"{name} is a file; add the function or class, as in {name}:name")
    warn_of_faults()
    catalogs = registry().optimizers, registry().problems
    holders = [c for c in catalogs if name.casefold() in map(str.casefold, c.claims)]
    if not holders:
        names = [known for catalog in catalogs for known in catalog.claims]
        lists = "see `optarena list-optimizers` and `optarena list-problems`"
        remedy = f"name one, or {lists}" if is_pattern(name) else suggestion(name, names, lists)
        raise InputError(f"{name!r} is not a known optimizer or problem; {remedy}")
    for catalog in holders:
        offer = catalog.find(name)
        code = None if offer.spec.unavailable else offer.load()
        _show(offer.spec, code, _facts(offer, code))
