"""`plugins` and `new-plugin`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from optarena.cli.main import plugin_faults
from optarena.errors import InputError
from optarena.plugin.registry import Plugin, registry
from optarena.scaffold import write_plugin


def _state(plugin: Plugin) -> str:
    if plugin.error:
        return f"disabled: {plugin.error}"
    kinds = Counter(c.kind for c in registry().catalogs for o in c.offers() if o.plugin is plugin)
    return ", ".join(f"{n} {kind}s" if n > 1 else f"1 {kind}" for kind, n in kinds.items())


def _import_faults() -> Iterator[str]:
    offers = (offer for catalog in registry().catalogs for offer in catalog.offers())
    for offer in {o.spec.target: o for o in offers if not o.spec.unavailable}.values():
        try:
            offer.load()
        except InputError as error:
            yield str(error)


@click.command()
@click.option("--strict", is_flag=True, help="Import what they offer too, and exit 1 on any fault.")
@click.pass_context
def plugins(ctx: click.Context, strict: bool) -> None:
    """List each plugin with its distribution, its version, and what it offers or why it failed."""
    rows = [(p.name, p.distribution, p.version, _state(p)) for p in registry().plugins]
    rows.insert(0, ("plugin", "distribution", "version", "offers"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    faults = plugin_faults() + (list(_import_faults()) if strict else [])
    for fault in faults:
        click.echo(f"{'error' if strict else 'warning'}: {fault}", err=True)
    ctx.exit(1 if strict and faults else 0)


@click.command()
@click.argument("name")
def new_plugin(name: str) -> None:
    """Write a package in ./NAME: an optimizer called NAME, a problem, tests and a CI gate."""
    module = write_plugin(name, Path(name))
    click.echo(
        f"Wrote {name}/. Your optimizer goes in {name}/src/{module}/optimizer.py. Next:\n"
        f"  cd {name}\n"
        '  pip install -e ".[test]"\n'
        "  pytest\n"
        "  optarena run suite.yaml --baseline baseline.json"
    )
