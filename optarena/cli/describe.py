"""`describe`."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import click
from pydantic import PydanticUserError, TypeAdapter

from optarena.cli.main import warn_of_faults
from optarena.errors import InputError, suggestion
from optarena.options import REQUIRED, options_of
from optarena.plan import plain
from optarena.registry import Offer, registry
from optarena.specs import ProblemSpec, Spec
from optarena.targets import is_lock_step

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


def _facts(offer: Offer[Any], code: Any) -> Iterator[tuple[str, str]]:
    spec, needs = offer.spec, offer.spec.needs
    yield "Citation", spec.citation
    yield "Plugin", str(offer.plugin)
    yield "Unavailable", spec.unavailable
    yield "Dimensions", dimensions(spec)
    if isinstance(spec, ProblemSpec):
        yield "Shifted", "by default" if spec.shift else "not by the harness"
        return
    yield "Uses", "values and gradients" if needs.gradient else "values only"
    yield "Needs", "finite bounds" if needs.bounds else ""
    if code is not None:
        yield "Runs", "in lock step" if is_lock_step(code) else "one at a time"


def _show(offer: Offer[Any]) -> None:
    spec = offer.spec
    code = None if spec.unavailable else offer.load()
    page = click.HelpFormatter(max_width=100)
    page.write_text(f"{spec.name}: {spec.summary}" if spec.summary else spec.name)
    with page.indentation():
        page.write_dl([fact for fact in _facts(offer, code) if fact[1]])
    if rows := [] if code is None else option_rows(spec, code):
        with page.section("Options"):
            page.write_dl(
                [(f"{r.name}: {r.default}", f"{r.description} [{r.values}]".strip()) for r in rows]
            )
    click.echo(page.getvalue(), nl=False)


@click.command()
@click.argument("name")
def describe(name: str) -> None:
    """Show what the optimizer or problem NAME is, what it needs, and its options."""
    warn_of_faults()
    catalogs = registry().optimizers, registry().problems
    holders = [c for c in catalogs if name.casefold() in map(str.casefold, c.claims)]
    if not holders:
        names = (known for catalog in catalogs for known in catalog.claims)
        remedy = suggestion(name, names, "see `optarena list-optimizers` and `list-problems`")
        raise InputError(f"{name!r} is not a known optimizer or problem; {remedy}")
    for catalog in holders:
        _show(catalog.find(name))
