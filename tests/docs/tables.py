"""Writes the parts of the docs that come from the code: `python tests/docs/tables.py`."""

import re
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from optarena.cli.describe import dimensions, option_rows
from optarena.cli.listing import family
from optarena.cli.main import main
from optarena.plugin.registry import registry

DOCS = Path(__file__).parents[2] / "docs"
_SECTION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _own(catalog):
    """The bundled offers that are not another library's, which docs/solvers.md covers."""
    offers = (offer for offer in catalog.offers() if offer.plugin.distribution == "optarena")
    own = [o for o in offers if family(o.spec.name) in ("", "l2o") and not o.spec.needs.modules]
    return sorted(own, key=lambda offer: offer.plugin.name not in ("classic", "functions"))


def _options(catalog):
    """A table for each set of options, under the names that share it."""
    names = defaultdict(list)
    for offer in _own(catalog):
        if rows := option_rows(offer.spec, offer.load()):
            cells = ((f"`{r.name}`", f"`{r.default}`", r.values, r.description) for r in rows)
            table = _table(["Option", "Default", "Values", "Meaning"], cells)
            names[table].append(f"`{offer.spec.name}`")
    return "".join(f"\n### {', '.join(shared)}\n\n{table}" for table, shared in names.items())


def optimizers():
    specs = (offer.spec for offer in _own(registry().optimizers))
    rows = (
        (f"`{s.name}`", s.summary, "yes" if s.needs.gradient else "no", s.citation) for s in specs
    )
    catalog = registry().optimizers
    return _table(["Name", "Method", "Gradients", "Source"], rows) + _options(catalog)


def _bounds(offer):
    domain = offer.load()(**offer.spec.fixed).domain(2)
    ends = zip(*(np.broadcast_to(end, 2) for end in (domain.lower, domain.upper)), strict=True)
    return " by ".join(dict.fromkeys(f"[{low:g}, {high:g}]" for low, high in ends))


def problems():
    catalog = registry().problems
    rows = (
        (f"`{o.spec.name}`", o.spec.summary, dimensions(o.spec), _bounds(o)) for o in _own(catalog)
    )
    return _table(["Name", "Function", "Dimensions", "Bounds"], rows) + _options(catalog)


def _command(name, command):
    context = click.Context(command, **main.context_settings)
    usage = " ".join(p for p in command.collect_usage_pieces(context) if p != "[OPTIONS]")
    text = " ".join(command.help.split())
    records = [p.get_help_record(context) for p in command.params if isinstance(p, click.Option)]
    rows = [(f"`{flag}`", " ".join(meaning.split())) for flag, meaning in filter(None, records)]
    table = f"\n{_table(['Option', 'Meaning'], rows)}" if rows else ""
    return f"\n### {name}\n\n`{f'optarena {name} {usage}'.strip()}`\n\n{text}\n{table}"


def commands():
    strangers = {
        o.spec.name for o in registry().commands.offers() if o.plugin.distribution != "optarena"
    }
    specs = (spec for name, spec in main.specs().items() if name not in strangers)
    return "".join(_command(spec.name, main.load(spec)) for spec in specs)


def generated(text):
    """A page with each of its generated sections written anew."""
    return _SECTION.sub(lambda m: f"{m[1]}\n{globals()[m[2]]().strip()}\n\n{m[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        if (new := generated(old := page.read_text("utf-8"))) != old:
            page.write_text(new, "utf-8")
            print(f"Wrote {page}")
