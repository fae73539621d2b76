"""Assembles report.html."""

import io
import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import platformdirs
import vl_convert
from ruamel.yaml import YAML

from optarena import analysis
from optarena.report import wording
from optarena.report.notes import notes, protocol

if TYPE_CHECKING:
    from optarena.report.report import Report

_MOST_CAUSES = 30


def _scripts() -> str:
    """Vega and Vega-Lite as one script. Bundling takes seconds, so it is kept on disk."""
    name = f"vega-{version('vl-convert-python')}.js"
    file = platformdirs.user_cache_path("optarena") / name
    with suppress(OSError):
        return file.read_text("utf-8")
    bundle = vl_convert.javascript_bundle(None)  # type: ignore[arg-type]
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        (draft := file.with_suffix(f".{os.getpid()}")).write_text(bundle, "utf-8")
        draft.replace(file)
    return bundle


def _chart_data(report: "Report") -> str:
    """Each chart once, and each figure's data, as JSON that cannot close its script element."""
    figures = report.figures.values()
    templates = {id(figure.template): figure.template for figure in figures}
    position = {identity: index for index, identity in enumerate(templates)}
    data = {
        "labels": list(report.charts.keys),
        "templates": list(templates.values()),
        "figures": {
            name: [position[id(figure.template)], figure.datasets, figure.params]
            for name, figure in report.figures.items()
        },
    }
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _recipe(manifest: Mapping[str, Any]) -> dict[str, Any]:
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


def render_page(report: "Report") -> str:
    """The page's HTML."""
    results, suite = report.results, report.results.manifest["suite"]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    failures = analysis.failures(results)
    failures = failures[failures["status"] != "skipped"]
    tables = dict(report.tables)
    tables.pop("wins", None)
    ranking = tables.pop("ranking", None)
    opened = {"success", "reach", "reach-evaluations", "value", "steps"}
    if not results.summary()["success_rate"].mean() >= 0.2:
        opened.add("digits")
    assets = {
        name: Path(__file__).with_name("assets").joinpath(f"page.{name}").read_text("utf-8")
        for name in ("css", "js")
    }
    return environment.get_template("page.html").render(
        report=report,
        results=results,
        verdict=report.verdict,
        words=wording,
        runs=sum(len(cell) for cell in results.cells),
        skipped=sum(len(cell) for cell in results.cells if cell.skipped),
        planned=sum(suite["problems"][case]["runs"] for _, case in suite["cells"]),
        protocol=protocol(results),
        notes=notes(results),
        ranking=ranking,
        tables=tables.values(),
        opened=opened,
        failures=list(failures.head(_MOST_CAUSES).itertuples()),
        more_failures=max(0, len(failures) - _MOST_CAUSES),
        recipes=[_recipe(part) for part in results.manifest.get("merged", [results.manifest])],
        chart_data=_chart_data(report),
        scripts=_scripts(),
        **assets,
    )
