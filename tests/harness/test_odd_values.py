"""What objectives return and optimizers pass when they go wrong."""

import numpy as np
import pytest

import optarena
from optarena.harness.meter import Meter
from optarena.suite import plan_cases


def one_run(run):
    for x in (0.0, 1.0, 2.0):
        run.evaluate([x])


def population(run):
    run.evaluate([[0.0], [1.0], [2.0]])


def lock_step(batch):
    for x in (0.0, 1.0, 2.0):
        batch.evaluate(np.full((batch.size, 1), x))


each_form = pytest.mark.parametrize("optimizer", [one_run, population, lock_step])


@pytest.fixture
def row_with(runs_of, optimizer):
    """The row of a run that meets the values 5, `value` and 4."""

    def row(value):
        problem = {"name": lambda x: [5.0, value, 4.0][int(x[0])], "x0": [0]}
        return runs_of(optimizer, problem, runs=1, budget=3).iloc[0]

    return row


@each_form
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_charged_and_never_best(row_with, value):
    row = row_with(value)
    assert (row.status, row.evaluations, row.best_value, *row.best_x) == ("completed", 3, 4, 2)


@each_form
@pytest.mark.parametrize(
    "value", [3, np.float32(3), np.array(3.0), np.array([3.0]), np.array([[3]]), [3.0]]
)
def test_one_number_in_any_wrapping_counts(row_with, value):
    row = row_with(value)
    assert (row.status, row.best_value, *row.best_x) == ("completed", 3, 1)


@each_form
def test_a_torch_scalar_counts(row_with):
    import torch

    for value in (torch.tensor(3), torch.tensor([3.0], requires_grad=True)):
        assert row_with(value).best_value == 3


@each_form
@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (None, "None"),
        ("3.0", "'3.0'"),
        (3 + 0j, "(3+0j)"),
        (np.complex128(3), "3+0j"),
        (np.ones(2), "shape (2,)"),
        ([], "shape (0,)"),
        ((1.0, [2.0, 3.0]), "(1.0, [2.0, 3.0])"),
    ],
)
def test_anything_else_is_an_error_row_that_shows_it(row_with, value, shown):
    row = row_with(value)
    assert (row.status, row.evaluations) == ("error", 2)
    assert "the objective returned" in row.message
    assert shown in row.message.partition("\n")[0]


@pytest.mark.parametrize("problem", ["beale", {"name": lambda x: x @ x, "x0": [1, 1]}])
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ([np.nan, 0.0], "NaN or infinite"),
        ([0.0, 0.0, 0.0], "pass shape"),
        ([0.0], "pass shape"),
        ([1j, 0], "real numbers"),
        (None, "real numbers"),
    ],
)
def test_a_bad_point_is_an_error_row(runs_of, problem, batched, point, cause):
    def single(run):
        run.evaluate(run.x0)
        run.evaluate(point)

    def several(batch):
        batch.evaluate(batch.x0)
        batch.evaluate([point] * batch.size)

    rows = runs_of(several if batched else single, problem, budget=5)
    assert list(rows.status) == ["error"] * 3
    assert list(rows.evaluations) == [1] * 3
    assert all(cause in message for message in rows.message)


@pytest.mark.parametrize("form", ["compiled", "pointwise", "vectorized"])
def test_a_row_that_ends_on_a_bad_point_gets_a_zero_gradient(form):
    problem = {"name": "sphere", "dimension": 2}
    if form != "compiled":
        problem |= {"name": lambda x: (x**2).sum(axis=-1), "gradient": lambda x: 2 * x}
        problem |= {"bounds": [-1, 1], "vectorized": form == "vectorized"}
    (case,) = plan_cases({"problems": [problem]})
    batch = optarena.Batch(Meter(case, range(3)))
    x = batch.x0
    _, before = batch.evaluate_with_gradient(x)
    x[1, 0] = np.nan
    values, gradients = batch.evaluate_with_gradient(x)
    assert before.all()
    assert values[1] == np.inf
    assert gradients.tolist() == [before[0].tolist(), [0, 0], before[2].tolist()]
