"""Both training commands, at a small size."""

import numpy as np
import pandas as pd
import pytest
import torch

from optarena.training import load_problems
from optarena_alphagrad.paper.train import losses
from optarena_alphagrad.plus import planner
from optarena_alphagrad.plus.multimodal import MultimodalFunctions
from optarena_alphagrad.plus.train import outcomes
from optarena_learning.weights import load_weights


@pytest.fixture
def suite(tmp_path):
    def write(*problems):
        (file := tmp_path / "suite.yaml").write_text(f"problems: [{', '.join(problems)}]")
        return f"--suite={file}"

    return write


def with_weights(name, file, **options):
    return {"name": name, "options": {"weights": str(file)} | options}


def test_alphagrad_learns_in_another_dimension(train, runs_of):
    file = train("alphagrad", "line", "--episodes=320", "--dimension=1", "--seed=3")
    weights = load_weights(file, "alphagrad")
    assert weights.command == "optarena train alphagrad --seed 3 --episodes 320 --dimension 1"
    curve = pd.read_csv(file.with_suffix(".curve.csv"))
    assert curve.policy_loss.iloc[-1] < curve.policy_loss.iloc[0]

    def regret(entry):
        problem = {"name": "sphere", "dimension": 1, "shift": False, "bounds": [-15, 15]}
        return runs_of(entry, problem, runs=50, budget=40).regret.mean()

    uniform = {"name": "alphagrad", "options": {"model": "untrained", "simulations": 0}}
    assert regret(with_weights("alphagrad", file, simulations=0)) < regret(uniform) / 2


@pytest.mark.parametrize(
    ("kind", "size"), [("alphagrad", "--episodes=4"), ("alphagrad-plus", "--rounds=2")]
)
def test_training_on_a_suite_follows_from_its_seed(train, suite, runs_of, kind, size):
    problems = suite("{name: three-hump-camel, budget: 200}")
    first, again, other = (
        train(kind, name, problems, size, f"--seed={seed}")
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert first.read_bytes() == again.read_bytes()
    a, b = (load_weights(file, kind).arrays["4.weight"] for file in (first, other))
    assert (a != b).any()
    assert set(runs_of(with_weights(kind, first), "beale").status) == {"completed"}


def test_a_suite_that_cannot_be_trained_on_is_refused(train, suite):
    mixed = suite("{name: sphere, dimension: [2, 3]}")
    assert "choose one of its own with --dimension" in train("alphagrad", "a", mixed)
    unknown = suite("{name: 'math:fsum', dimension: 2, bounds: [0, 1]}")
    assert "give it `optimum_value`" in train("alphagrad-plus", "b", unknown)


def test_the_losses_are_equations_5_and_6():
    def network(states):  # uniform over four actions on one axis, and a value of symlog(state)
        return torch.cat([torch.zeros(len(states), 4), states.log1p()], dim=1)

    states, ahead = torch.tensor([[10.0], [0.0]]), torch.tensor([[10.0], [50.0]])
    policies = torch.eye(4)[:2, None]
    rewards, done = torch.tensor([1.0, -100.0]), torch.tensor([0.0, 1.0])
    value, policy = losses(network, 0.9, [states, policies, rewards, ahead, done])
    assert (value.item(), policy.item()) == pytest.approx((np.log(101) ** 2 / 2, np.log(4)))


def test_a_decision_is_credited_with_the_rest_of_its_simulation():
    decision_log = np.zeros((4, planner.COLUMNS), np.float32)
    decision_log[:, [planner.ROW, planner.ROUND, planner.SPENT, planner.ACTION]] = [
        [0, 1, 10, 3],
        [1, 1, 10, 5],
        [0, 2, 30, planner.CLOSED],
        [0, 2, 30, 7],
    ]
    digits = np.array([[0, 0], [1, 1], [1.2, 1], [1.2, 1.6]])
    found = outcomes(decision_log, digits, np.array([40, 70]), price=2)
    np.testing.assert_allclose(found[:, -3:], [[3, 0.5, 10], [7, 0, 5], [5, 0.75, 30]], rtol=1e-6)


@pytest.mark.parametrize("creased", [False, True])
def test_a_multimodal_function_has_its_stated_optimum_and_gradient(creased):
    (problem,) = load_problems(
        {"problems": [{"name": MultimodalFunctions(creased), "dimension": 3}]}
    )
    runs = problem.start(range(200))
    batch = runs.batch
    assert (batch.evaluate(runs.optimum_x) == 0).all()
    values, gradients = batch.evaluate_with_gradient(batch.x0)
    steps = 1e-6 * np.eye(3)
    ahead, behind = (batch.evaluate(batch.x0[:, None] + s) for s in (steps, -steps))
    right = np.isclose((ahead - behind) / 2e-6, gradients, rtol=1e-3, atol=1e-7).all(axis=1)
    assert (values > 0).all()
    assert right.mean() > 0.9  # one instance in twenty is rounded to single precision
