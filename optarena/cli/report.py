"""`report`."""

from pathlib import Path

import click

from optarena.cli.run import new_folder
from optarena.report import Report
from optarena.report.figure import FIGURE_FORMATS
from optarena.report.report import check_formats
from optarena.report.table import TABLE_FORMATS
from optarena.results import load


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A folder, or a file ending in .html. Default: the results folder, or for several a new "
    "folder in results/.",
)
@click.option("--figures", metavar="FORMATS", help="Also write pdf,svg,png or all.")
@click.option("--tables", metavar="FORMATS", help="Also write tex,md,csv or all.")
def report(
    folders: tuple[Path, ...], out: Path | None, figures: str | None, tables: str | None
) -> None:
    """Write report.html for a results folder, or for several FOLDERS merged."""
    check_formats(figures or "", FIGURE_FORMATS)
    check_formats(tables or "", TABLE_FORMATS)
    made = Report(load(folders))
    page = made.write(out or made.results.folder or new_folder("merged", Path.cwd()))
    warning = "Partial results. " if made.results.partial else ""
    click.echo(f"{warning}{made.verdict}\nReport: {page}")
    if tables and (written := made.write_tables(page.parent / "tables", tables)):
        click.echo(f"Tables: {len(written)} files in {written[0].parent}")
    if figures and (written := made.write_figures(page.parent / "figures", figures)):
        click.echo(f"Figures: {len(written)} files in {written[0].parent}")
