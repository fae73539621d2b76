"""The learned LSTM optimizers' cost per evaluation: in lock step, alone, and beside BOBYQA."""

from collections.abc import Iterator

from timing import Ratio, cost_per_evaluation, cpu_seconds

from optarena.training import load_problems
from optarena_lstm.paper.optimizer import LstmL2O
from optarena_lstm.plus.optimizer import LstmL2OPlus


def _alone(optimizer, suite, runs=20) -> float:
    """One run to a batch. It leaves out the suite's own costs, which makes the bar harder."""
    (problem,) = load_problems(suite)

    def work():
        for run in range(runs):
            optimizer.minimize_batch(problem.start([run]).batch)

    return cpu_seconds(work) / (runs * problem.budget)


def measure(seed: int) -> Iterator[Ratio]:
    """The paper's ellipsoid at its budget."""
    for dimension in (2, 5):
        problem = {"name": "l2o.ellipsoidal", "dimension": dimension}
        suite = {"seed": seed, "budget": "15*D"}
        bobyqa = cost_per_evaluation("nevergrad.BOBYQA", problem, runs=5, **suite)
        for name, optimizer in (("lstm-l2o", LstmL2O()), ("lstm-l2o-plus", LstmL2OPlus())):
            together = cost_per_evaluation(name, problem, runs=1000, **suite)
            alone = _alone(optimizer, suite | {"problems": [problem]})
            case = f"{name}, 1,000 runs, D={dimension}"
            yield Ratio(case, together, alone, "one run at a time", limit=1 / 30)
            yield Ratio(case, together, bobyqa, "nevergrad.BOBYQA", limit=0.1)
