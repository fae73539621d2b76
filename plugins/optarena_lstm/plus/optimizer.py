"""`lstm-l2o-plus`: its options, and the loop between the search and the network."""

from dataclasses import dataclass

import numpy as np

from optarena import Batch
from optarena_lstm.plus.knobs import UNTRAINED
from optarena_lstm.plus.search import Search, parts


@dataclass(frozen=True)
class LstmL2OPlus:
    """Steps to the minimum of a fitted quadratic, and probes where the fit is unsure."""

    def minimize_batch(self, batch: Batch) -> None:
        """Search until the budget is spent."""
        for part in parts(batch):
            for _ in Search(batch, part, np.exp(UNTRAINED)).steps():
                pass
