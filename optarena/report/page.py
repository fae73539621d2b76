"""Assembles report.html."""

import io
import json
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import platformdirs
import vl_convert
from ruamel.yaml import YAML

from optarena import analysis
from optarena.errors import InputError
from optarena.report.charts import Charts
from optarena.report.conclusion import Conclusion
from optarena.report.figure import Figure
from optarena.report.notes import notes, protocol
from optarena.report.table import Table
from optarena.results import Results, wording
from optarena.results.files import write_file

_ASSETS = Path(__file__).with_name("assets")
_MOST_CAUSES = 30


def _scripts() -> str:
    """Vega and Vega-Lite as one script. Bundling takes seconds, so it is kept on disk."""
    name = f"vega-{version('vl-convert-python')}.js"
    file = platformdirs.user_cache_path("optarena") / name
    with suppress(OSError):
        return file.read_text("utf-8")
    bundle = vl_convert.javascript_bundle(None)  # type: ignore[arg-type]
    with suppress(InputError):
        write_file(file, bundle.encode())
    return bundle


def _chart_data(figures: Mapping[str, Figure], charts: Charts) -> str:
    """Each chart once, and each figure's data, as JSON that cannot close its script element."""
    templates = {id(figure.template): figure.template for figure in figures.values()}
    position = {identity: index for index, identity in enumerate(templates)}
    data = {
        "labels": list(charts.keys),
        "templates": list(templates.values()),
        "figures": {
            name: [position[id(figure.template)], figure.datasets, figure.params]
            for name, figure in figures.items()
        },
    }
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _provenance(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """How to make one folder's results again."""
    suite, yaml = manifest["suite"], YAML(typ="safe")
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(suite["source"], text := io.StringIO())
    plugins = (item["plugin"] for item in [*suite["optimizers"], *suite["problems"]])
    packages = (f"{name} {number}" for name, number in manifest["packages"].items())
    return {
        "folder": manifest.get("folder"),
        "command": shlex.join(["optarena", "run", suite["file"] or "suite.yaml"]),
        "from_python": not suite["file"],
        "suite": text.getvalue(),
        "created": manifest["created"],
        "software": ", ".join(dict.fromkeys([*packages, *filter(None, plugins)])),
        "platform": manifest["platform"],
    }


def render_page(
    results: Results,
    conclusion: Conclusion,
    tables: Mapping[str, Table],
    figures: Mapping[str, Figure],
    charts: Charts,
    order: Sequence[str],
) -> str:
    """The page's HTML. `order` has the labels of the optimizers that are shown, best first."""
    suite = results.manifest["suite"]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    failures = analysis.failures(results)
    failures = failures[failures["status"] != "skipped"]
    opened = {"success", "reach", "reach-evaluations", "value", "steps"}
    if not results.summary()["success_rate"].mean() >= 0.2:
        opened.add("digits")
    return environment.get_template("page.html").render(
        figures=figures,
        charts=charts,
        order=order,
        results=results,
        conclusion=conclusion,
        words=wording,
        runs=sum(len(cell) for cell in results.cells),
        skipped=sum(len(cell) for cell in results.cells if cell.skipped),
        planned=sum(suite["problems"][case]["runs"] for _, case in suite["cells"]),
        protocol=protocol(results),
        notes=notes(results),
        ranking=tables.get("ranking"),
        tables=[table for name, table in tables.items() if name not in ("ranking", "wins")],
        opened=opened,
        failures=list(failures.head(_MOST_CAUSES).itertuples()),
        more_failures=max(0, len(failures) - _MOST_CAUSES),
        sources=[_provenance(part) for part in results.manifest.get("merged", [results.manifest])],
        chart_data=_chart_data(figures, charts),
        scripts=_scripts(),
        css=(_ASSETS / "page.css").read_text("utf-8"),
        js=(_ASSETS / "page.js").read_text("utf-8"),
    )
