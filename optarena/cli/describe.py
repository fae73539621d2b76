"""`describe`."""

from collections.abc import Iterator
from typing import Any

import click

from optarena.cli.main import warn_of_faults
from optarena.errors import InputError, suggestion
from optarena.options import REQUIRED, options_of
from optarena.plan import plain
from optarena.registry import Offer, registry
from optarena.specs import ProblemSpec
from optarena.targets import Target, is_lock_step


def _facts(offer: Offer[Any], code: Any) -> Iterator[tuple[str, str]]:
    spec, needs = offer.spec, offer.spec.needs
    yield "Citation", spec.citation
    yield "Plugin", str(offer.plugin)
    yield "Unavailable", spec.unavailable
    span = f"{needs.min_dimension} " + (
        f"to {needs.max_dimension}" if needs.max_dimension else "or more"
    )
    if isinstance(spec, ProblemSpec):
        yield "Dimensions", ", ".join(map(str, spec.dimensions)) or span
        yield "Shifted", "by default" if spec.shift else "not by the harness"
        return
    yield "Dimensions", span
    yield "Uses", "values and gradients" if needs.gradient else "values only"
    yield "Needs", "finite bounds" if needs.bounds else ""
    if code:
        yield "Runs", "in lock step" if is_lock_step(code) else "one at a time"


def _show(offer: Offer[Any]) -> None:
    spec = offer.spec
    code = None if spec.unavailable else Target(spec.target).load()
    page = click.HelpFormatter()
    page.write_text(f"{spec.name}: {spec.summary}")
    with page.indentation():
        page.write_dl([fact for fact in _facts(offer, code) if fact[1]])
    takes_run = not isinstance(spec, ProblemSpec)
    if options := options_of(code, spec.fixed, takes_run=takes_run) if code else []:
        with page.section("Options"):
            defaults = ("required" if o.default is REQUIRED else plain(o.default) for o in options)
            rows = zip(options, defaults, strict=True)
            page.write_dl([(f"{o.name} = {default}", o.description) for o, default in rows])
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
