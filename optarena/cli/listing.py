"""`list-optimizers` and `list-problems`."""

import json
from collections.abc import Callable
from itertools import groupby
from typing import Any

import click

from optarena.cli.main import warn_of_faults
from optarena.errors import InputError, suggestion
from optarena.plugin.registry import Catalog, Registered, is_pattern, registry

_FOLD_ABOVE = 10


def family(name: str) -> str:
    """What comes before a name's first dot; empty if it has none."""
    return name.partition(".")[0] if "." in name else ""


def _describe(catalog: Catalog[Any], offer: Registered[Any]) -> dict[str, Any]:
    reason = catalog.conflict(offer.spec.name) or offer.spec.unavailable
    return {
        "name": offer.spec.name,
        "available": not reason,
        "reason": reason,
        "summary": offer.spec.summary,
        "plugin": offer.plugin.name,
        "distribution": offer.plugin.distribution,
    }


def _lines(items: list[dict[str, Any]], kind: str, fold: bool) -> list[tuple[str, str]]:
    lines = []
    for prefix, group in groupby(items, lambda item: family(item["name"])):
        members = list(group)
        if fold and prefix and len(members) > _FOLD_ABOVE:
            usable = sum(member["available"] for member in members)
            state = f"{usable} available" if usable else f"unavailable: {members[0]['reason']}"
            unfold = f'optarena list-{kind}s "{prefix}.*"'
            lines.append((f"{prefix}.*", f"{len(members)} {kind}s, {state}; see {unfold}"))
            continue
        for item in members:
            text = f"unavailable: {item['reason']}" if item["reason"] else item["summary"]
            lines.append((item["name"], text))
    return lines


def _command(kind: str, catalog_of: Callable[[], Catalog[Any]]) -> click.Command:
    @click.command(help=f"List the {kind}s whose names contain PATTERN, or fit it as a glob.")
    @click.argument("pattern", default="")
    @click.option("--json", "as_json", is_flag=True, help="Print every match as JSON.")
    def command(pattern: str, as_json: bool) -> None:
        catalog = catalog_of()
        warn_of_faults()
        offers = catalog.offers(pattern if is_pattern(pattern) else f"*{pattern}*")
        offers.sort(key=lambda offer: family(offer.spec.name))
        items = [_describe(catalog, offer) for offer in offers]
        if as_json:
            click.echo(json.dumps(items, indent=1))
            return
        if not items:
            remedy = suggestion(pattern, catalog.claims, "leave the pattern out to see them all")
            raise InputError(f"no {kind} matches {pattern!r}; {remedy}")
        lines = _lines(items, kind, fold=not pattern)
        width = max(len(name) for name, _ in lines)
        click.echo("\n".join(f"{name:{width}}  {text}" for name, text in lines))

    return command


list_optimizers = _command("optimizer", lambda: registry().optimizers)
list_problems = _command("problem", lambda: registry().problems)
