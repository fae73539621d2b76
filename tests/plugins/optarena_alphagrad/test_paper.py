"""The paper's agent: its decision process, its search and its published figures."""

from pathlib import Path

import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

import optarena
from optarena import analysis
from optarena.compiled import jit
from optarena_alphagrad import forward
from optarena_alphagrad.network import new_network
from optarena_alphagrad.paper import mdp
from optarena_alphagrad.vectors import softmax
from optarena_learning.training import arrays_of

ROOT = Path(__file__).parents[3]
# The least success rate and the most mean steps.
TARGETS = {
    "ackley": (0.97, 62),
    "beale": (0.90, 55),
    "three-hump-camel": (0.99, 20),
    "bukin6": (0.40, 200),
}


def asked(optimizer, budget, seed=0, **problem):
    """The points at which an optimizer evaluates a tilted, wavy bowl."""
    points = []

    def f(x):
        points.append(x.copy())
        return x @ x + 3 * np.sin(x[0] + 2 * x[1])

    def slope(x):
        return 2 * x + 3 * np.cos(x[0] + 2 * x[1]) * np.array([1, 2])

    entry = {"name": f, "gradient": slope, "dimension": 2, "start": [-9, 9]} | problem
    suite = {"seed": seed, "runs": 1, "budget": budget, "optimizers": [optimizer]}
    assert not optarena.run(suite | {"problems": [entry]}, jobs=0).failures
    return np.array(points[4:])  # the first four are the probe's


def test_the_steps_are_the_papers():
    assert mdp.STEPS.tolist() == sorted(
        s * d for s in np.linspace(0.001, 0.999, 20) for d in (1, -1)
    )


@pytest.mark.parametrize(
    ("x", "after", "expected"),
    [
        ((1.15, 0.85), 3.0, (100, True)),
        ((1.25, 1.0), 3.0, (-1 + 0.3 * 2, False)),
        ((20.5, 0.0), 3.0, (-100, True)),
        ((5.0, 5.0), np.nan, (-100, True)),
    ],
)
def test_the_reward_is_equation_3(x, after, expected):
    termination = mdp.Termination(np.ones((1, 2)), 0.2, np.array([[-20.0, -20], [20, 20]]))
    assert mdp.reward(termination, 0, np.array(x), 5.0, after) == expected


@jit
def priors(network, activations, out):
    forward.forward(network, activations, 5, 81)
    softmax(activations[-1, 40:], out, 40)


@pytest.mark.parametrize("size", [1, 300])
def test_the_compiled_network_equals_torchs(size):
    torch.manual_seed(0)
    network, x = new_network(5, 81), size * torch.randn(5)
    activations, prior = forward.new_activations(5, 81), np.zeros(40, np.float32)
    activations[0, :5] = x
    priors(forward.pack(arrays_of(network), 5, 81), activations, prior)
    expected = network(x).detach()
    np.testing.assert_allclose(activations[-1, :81], expected, atol=1e-6 * size)
    np.testing.assert_allclose(prior, expected[40:80].softmax(0), rtol=1e-3, atol=1e-20)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_asks_for_the_same_points_as_the_plain_one(seed):
    plain = f"{ROOT}/tests/benchmarks/plain_alphagrad.py:plain_alphagrad"
    np.testing.assert_allclose(asked("alphagrad", 306, seed), asked(plain, 306, seed), atol=1e-12)


def test_every_simulation_is_charged():
    points = asked({"name": "alphagrad", "options": {"simulations": 7}}, 83)
    assert len(points) == 83
    steps = np.diff(points[::8], axis=0)
    assert np.abs(steps[..., None] - mdp.STEPS).min(axis=2).max() < 1e-12


def test_in_use_it_sees_neither_the_optimum_nor_the_boundary():
    start = {"x0": [3.9, 3.9], "start": [-4, 4], "outside": "fail"}
    told = asked("alphagrad", 51, bounds=[-4, 4], optimum_x=[3.2, 3.2], **start)
    assert (told == asked("alphagrad", 51, bounds=[-99, 99], **start)).all()


def test_the_backup_rule_and_the_noise_on_the_position_change_the_search():
    usual = asked("alphagrad", 510)
    for options in ({"backup": "leaf"}, {"position_noise": 0.5}, {"model": "untrained"}):
        assert (asked({"name": "alphagrad", "options": options}, 510) != usual).any()


def test_it_survives_values_that_are_not_finite():
    def f(x):
        return np.nan if x[0] < 0 else np.inf if x[1] > 3 else 1e300 * (x @ x > 16) + x @ x

    assert optarena.minimize(f, [3.0, 3.0], optimizer="alphagrad", budget=3000).fun < 0.1


def test_another_dimension_is_skipped_with_the_command_that_trains_for_it(runs_of):
    runs = runs_of("alphagrad", {"name": "sphere", "dimension": 3})
    assert set(runs.status) == {"skipped"}
    assert "optarena train alphagrad --dimension 3" in runs.message[0]


def test_weights_for_the_other_agent_are_refused(runs_of):
    file = Path(forward.__file__).with_name("weights") / "alphagrad-plus-trained.safetensors"
    with pytest.raises(optarena.InputError, match="holds weights for alphagrad-plus"):
        runs_of({"name": "alphagrad", "options": {"weights": str(file)}}, "beale")


def paper_figures(*weights):
    """Success and steps in the paper's suite, with the shipped weights or the pair given."""
    suite = YAML(typ="safe").load(ROOT / "suites" / "alphagrad-paper.yaml")
    suite["optimizers"] = [entry for entry in suite["optimizers"] if "only" in entry]
    for entry, file in zip(suite["optimizers"], weights, strict=False):
        entry["options"] = entry.get("options", {}) | {"model": "clean", "weights": str(file)}
    results = optarena.run(suite, jobs=0)
    figures = analysis.success_rates(results).merge(analysis.steps(results))
    return figures.set_index("problem")[["success_rate", "steps"]]


def assert_targets(figures):
    print(figures)
    assert len(figures) == 8
    for problem, success, steps in figures.itertuples():
        least, most = TARGETS[problem.removeprefix("noisy-")]
        assert success >= least and steps <= most, problem


def test_the_shipped_weights_meet_the_targets():
    assert_targets(paper_figures())


@pytest.mark.slow
def test_other_training_seeds_meet_them_on_average(train, tmp_path):
    def pair(seed):
        for noise in (0, 0.01):
            yield train("alphagrad", f"{seed}-{noise}", f"--seed={seed}", f"--noise={noise}")

    figures = [paper_figures(*pair(seed)) for seed in (4, 5, 6)]
    print(*figures, sep="\n")
    assert_targets(sum(figures) / 3)
