"""`Results`: what `optarena.run` and `optarena.load` return."""

from optarena.results.cell import CellKey, CellResults, Place
from optarena.results.loading import load
from optarena.results.results import Results
from optarena.results.scoring import Scoring

__all__ = ["CellKey", "CellResults", "Place", "Results", "Scoring", "load"]
