"""ioh's problem objects as instances that evaluate in batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import call
from typing import Any

import ioh
import numpy as np

from optarena import Domain, Draw, Instances
from optarena.typing import Floats, Ints
from optarena_ioh.cec2022 import OPTIMUM_VALUES, REACH, CorrectedProblem

_POINTS_PER_CALL = 6
"""With fewer points than this to a row, slicing costs more than a call for each point."""


class IohInstances(Instances):
    """One ioh problem for each row. Rows of one instance share theirs."""

    def __init__(self, create: Callable[[int], Any], numbers: Sequence[int]) -> None:
        made = {number: create(number) for number in set(numbers)}
        self._problems = [made[number] for number in numbers]
        optima = [problem.optimum for problem in self._problems]
        self.optimum_value = np.array([optimum.y for optimum in optima])
        self.optimum_x = np.array([optimum.x for optimum in optima])

    def evaluate(self, rows: Ints, x: Floats) -> Floats:
        """One call for each stretch of points that belong to the same row."""
        problems, count = self._problems, len(rows)
        cuts = (rows[1:] != rows[:-1]).nonzero()[0] + 1
        if len(cuts) * _POINTS_PER_CALL > count:
            each = map(call, map(problems.__getitem__, rows.tolist()), x)
            return np.fromiter(each, float, count)
        stretches = pairwise([0, *cuts.tolist(), count])
        return np.concatenate([problems[rows[first]](x[first:end]) for first, end in stretches])

    def function(self, row: int) -> Callable[[Floats], float]:
        """The row's problem object."""
        problem: Callable[[Floats], float] = self._problems[row]
        return problem


@dataclass(frozen=True)
class IohProblem:
    """A function of one of ioh's sets, on the box [-reach, reach]."""

    family: Any
    identifier: int
    reach: float

    def domain(self, dimension: int) -> Domain:
        """The set's own box."""
        return Domain(-self.reach, self.reach)

    def instances(self, draw: Draw) -> IohInstances:
        """The set's own instances, by their numbers."""
        return IohInstances(
            lambda number: self.family.create(self.identifier, number, draw.dimension),
            draw.numbers.tolist(),
        )


def bbob(number: int) -> IohProblem:
    """A BBOB function. Instance numbers are COCO's."""
    return IohProblem(ioh.problem.BBOB, number, 5.0)


def cec2022(number: int) -> IohProblem | CorrectedProblem:
    """A CEC 2022 function. The competition fixes its shift and rotation: all instances are one."""
    if number in OPTIMUM_VALUES:
        return CorrectedProblem(number)
    return IohProblem(ioh.problem.CEC2022, 1000 + number, REACH)


def revised_cec2022(number: int, revision: int) -> IohProblem | CorrectedProblem:
    """As `cec2022`. The revision is stored with results, so that those of another do not merge.

    Start values alone would not show the difference: some optimizers never evaluate their start.
    """
    return cec2022(number)
