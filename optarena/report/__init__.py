"""The report page, and its figures and tables as files."""

from optarena.report.figure import Figure
from optarena.report.report import Report, write_report
from optarena.report.table import Table

__all__ = ["Figure", "Report", "Table", "write_report"]
