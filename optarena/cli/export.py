"""`export`."""

from pathlib import Path

import click

from optarena.export import write_coco, write_csv, write_ioh
from optarena.export.csv import TABLES
from optarena.results import load
from optarena.results.wording import places


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--format",
    "kind",
    type=click.Choice(["csv", "coco", "ioh"], case_sensitive=False),
    required=True,
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="A new file for csv; a new or empty folder for the others.",
)
@click.option("--table", type=click.Choice(TABLES), help="For csv. Default: runs.")
def export(folders: tuple[Path, ...], kind: str, out: Path, table: str | None) -> None:
    """Export a results folder, or several FOLDERS merged."""
    if table and kind != "csv":
        raise click.UsageError("--table is only for --format csv; remove it")
    results = load(folders)
    if kind == "csv":
        path = write_csv(results, out, table or "runs")
    else:
        path = (write_coco if kind == "coco" else write_ioh)(results, out)
    unknown = [cell.place for cell in results.cells if not cell.scoring.optimum_known]
    if kind == "coco" and unknown:
        click.echo(f"warning: left out {places(unknown)}, with no known optimum", err=True)
    if results.partial:
        click.echo("warning: these results are partial", err=True)
    click.echo(f"Exported: {path}")
