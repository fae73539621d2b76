"""The report page."""

from html import escape
from pathlib import Path

from optarena.errors import InputError
from optarena.results import Results


def write_report(results: Results, folder: Path | None = None) -> Path:
    """Write report.html in a folder, by default the results' own."""
    if not (folder := folder or results.folder):
        raise InputError("these results have no folder; give one for the report")
    note = "<p>Partial results: some runs are missing.</p>" if results.partial else ""
    head = f'<!doctype html><meta charset="utf-8"><h1>{escape(results.name)}</h1>{note}'
    (path := Path(folder, "report.html")).write_text(head + results.summary().to_html(), "utf-8")
    return path
