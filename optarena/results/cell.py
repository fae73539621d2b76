"""The runs of one optimizer on one problem in one dimension, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from optarena.plan import checkpoints
from optarena.protocols import Floats, Ints, Mask
from optarena.store.table import matrix

PRECISION = 1e-8
"""COCO's last target. Regrets that differ by less tie when optimizers are compared."""
_BITS = 40
"""About twelve significant digits."""


@dataclass(frozen=True, eq=False)
class CellResults:
    """One cell's rows in run order, and the manifest's descriptions of its two sides."""

    entry: Mapping[str, Any]
    case: Mapping[str, Any]
    table: pa.Table

    @property
    def key(self) -> tuple[str, str, int]:
        """The optimizer, problem and dimension."""
        return self.entry["label"], self.case["label"], self.case["dimension"]

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        """A column of `Results.runs`, with NaN where it is empty; `x0` and `best_x` are 2-D.

        Three more have a row for each run: `curve`, the best value at each of `checkpoints`; and
        `hit_evaluations` and `hit_values`, the first hit of each target, with 0 for a miss.
        """
        if pa.types.is_large_list(self.table.schema.field(column).type):
            return matrix(self.table, column)
        values = self.table[column]
        array: NDArray[Any] = (values.cast("double") if column == "success" else values).to_numpy()
        return array

    @cached_property
    def status(self) -> NDArray[Any]:
        """Each run's status."""
        return self["status"]

    @cached_property
    def skipped(self) -> bool:
        """Whether the optimizer did not run here."""
        return bool((self.status == "skipped").all())

    @cached_property
    def failed(self) -> Mask:
        """The runs that ended in `error` or `timeout`."""
        failed: Mask = (self.status == "error") | (self.status == "timeout")
        return failed

    @cached_property
    def void(self) -> Mask:
        """The runs that achieve nothing: the failed, and the skipped, or skipping would pay."""
        void: Mask = self.failed | (self.status == "skipped")
        return void

    @cached_property
    def scores(self) -> Floats:
        """What runs are ranked by: regret, or else the value; infinite for a run that failed."""
        values = self["regret" if self.case["known_value"] else "best_value"]
        sound = (self.status == "completed") | (self["success"] == 1)
        return np.where(sound & ~np.isnan(values), values, np.inf)

    @property
    def precision(self) -> float:
        """The least regret that tells two runs apart: 1e-8, unless success asks for less."""
        rule = self.case["success"]
        finer = rule["measure"] == "regret" and 0 < rule["threshold"] < PRECISION
        return float(rule["threshold"]) if finer else PRECISION

    @cached_property
    def levels(self) -> Floats:
        """`scores`, rounded so that two runs that end in one minimum tie."""
        scores = self.scores
        if self.case["known_value"]:
            near = np.clip(scores, self.precision, limit := self.precision * 2**_BITS)
            scores = np.where(
                scores < limit, np.rint(near / self.precision) * self.precision, scores
            )
        fractions, exponents = np.frexp(scores)
        levels: Floats = np.ldexp(np.rint(fractions * 2**_BITS), exponents - _BITS)
        return levels

    @cached_property
    def checkpoints(self) -> Ints:
        """The evaluation counts of the `curve` column."""
        return checkpoints(self.case["budget"], self.case["dimension"])

    @property
    def place(self) -> tuple[str, int]:
        """The problem and dimension."""
        return self.key[1:]

    @property
    def judged(self) -> bool:
        """Whether its runs have a success or a failure."""
        return bool(self.table["success"].null_count < len(self))

    @property
    def curve(self) -> Floats:
        """The `curve` column as scores: infinite until a first value, and if the run failed."""
        values = self["curve"]
        if self.case["known_value"]:
            values = values - self["optimum_value"][:, None]
        return np.where(np.isnan(values) | self.void[:, None], np.inf, values)

    @property
    def hits(self) -> Floats:
        """The evaluations to each of the targets: infinite for a miss, and if the run failed."""
        counts = self["hit_evaluations"]
        return np.where((counts == 0) | self.void[:, None], np.inf, counts)

    @property
    def spent(self) -> Ints:
        """The evaluations that each run used. One that was lost with its worker used them all."""
        used = self["evaluations"]
        return np.where(self.void & (used == 0), self.case["budget"], used)

    @cached_property
    def originals(self) -> Ints:
        """For each run, the first that did just the same, as a deterministic optimizer's may."""
        outcome = [self[name] for name in ("evaluations", "best_value", "best_x", "curve")]
        rows = np.column_stack([*outcome, np.where(self.void, self["run"], -1)])
        first: dict[bytes, int] = {}
        return np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(rows)])

    @property
    def path(self) -> Floats | None:
        """For a 2-D problem, run 0's iterates, or its best points if it announced none."""
        points = self.table["path"][0].as_py()
        return np.reshape(points, (-1, 2)) if points else None
