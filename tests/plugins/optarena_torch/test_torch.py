import inspect

import numpy as np
import pytest
import torch

import optarena
from optarena.plugin.registry import registry

NAMES = [
    offer.spec.name.removeprefix("torch.") for offer in registry().optimizers.offers("torch.*")
]


def loss(x):
    return (x[0] - 1) ** 2 + 3 * (x[1] - x[0] ** 2) ** 2 + torch.cos(x[2])


PROBLEM = {"name": loss, "gradient": "torch", "dimension": 3, "start": [-1, 1]}


class SignDescent(torch.optim.Optimizer):
    """Takes no closure and replaces its parameter's memory, as home-made optimizers often do."""

    def __init__(self, params, lr=0.1, jitter=0.0):
        super().__init__(params, {"lr": lr, "jitter": jitter})

    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                p.data = p.data - group["lr"] * p.grad.sign() + group["jitter"] * torch.rand_like(p)


def direct_losses(code, x0, count, **options):
    shape = (1, 3) if code.__name__ == "Muon" else (3,)
    x = torch.tensor(np.reshape(x0, shape), requires_grad=True)
    optimizer, losses = code([x], **options), []

    def closure():
        optimizer.zero_grad()
        value = loss(x.reshape(3))
        value.backward()
        losses.append(value.item())
        return value

    while len(losses) < count:
        if code is SignDescent:
            closure()
            optimizer.step()
        else:
            optimizer.step(closure)
    return losses[:count]


def test_every_dense_optimizer_is_listed():
    classes = dict(inspect.getmembers(torch.optim, inspect.isclass))
    assert set(NAMES) == classes.keys() - {"Optimizer", "SparseAdam"}


@pytest.mark.parametrize("name", NAMES)
def test_runs_match_a_plain_torch_loop(name, runs_of):
    runs = runs_of({"name": f"torch.{name}", "options": {"lr": 0.03}}, PROBLEM, budget=25, runs=9)
    for run in runs.iloc[::4].itertuples():
        losses = direct_losses(getattr(torch.optim, name), run.x0, 25, lr=0.03)
        assert run.best_value == pytest.approx(min(losses), rel=1e-12)
        assert run.best_value < losses[0]


@pytest.mark.parametrize("name", ["Adam", "RMSprop", "NAdam"])
def test_a_run_does_not_depend_on_its_batch(name, runs_of):
    few, many = (runs_of(f"torch.{name}", "beale", runs=runs, budget=50) for runs in (3, 70))
    assert few.best_value.tolist() == many.best_value.tolist()[:3]


def test_a_users_class_runs_from_a_dict_or_a_file(runs_of, tmp_path):
    (tmp_path / "mine.py").write_text(f"import torch\n{inspect.getsource(SignDescent)}")
    for name in (SignDescent, f"{tmp_path / 'mine.py'}:SignDescent"):
        run = runs_of({"name": name, "options": {"lr": 0.01}}, PROBLEM, budget=20).iloc[0]
        assert run.evaluations == 20
        assert run.best_value == min(direct_losses(SignDescent, run.x0, 20, lr=0.01))
        with pytest.raises(optarena.InputError, match="did you mean 'jitter'"):
            runs_of({"name": name, "options": {"jiter": 1}}, PROBLEM)


def test_a_users_random_class_is_seeded_without_touching_the_global_generator(runs_of):
    values = []
    for seed in (1, 2):
        before = torch.manual_seed(seed).get_state()
        entry = {"name": SignDescent, "options": {"jitter": 0.1}}
        values.append(runs_of(entry, PROBLEM, budget=10).best_value.tolist())
        assert torch.equal(torch.get_rng_state(), before)
    assert values[0] == values[1]


def test_overflow_ends_a_run_at_its_best_point(runs_of):
    runs = runs_of({"name": "torch.SGD", "options": {"lr": 10}}, PROBLEM, budget=100)
    assert set(runs.status) == {"completed"}
    assert (runs.evaluations < 100).all()
    assert np.isfinite(runs.best_value).all()


@pytest.mark.parametrize("name", ["Adam", "RMSprop", "LBFGS"])
def test_epsilons_and_tolerances_do_not_stop_tiny_values(name):
    def answer(scale, **options):
        def function(x):
            return scale * loss(x)

        entry, options = f"torch.{name}", {"lr": 0.03} | options
        return optarena.minimize(
            function, [0, 1, 1], None, entry, 20, gradient="torch", options=options
        ).x

    if name == "LBFGS":  # its first step depends on the gradient's size
        assert loss(torch.tensor(answer(1e-18))) < loss(torch.tensor([0, 1, 1])) - 0.5
    else:
        assert answer(1e-18) == pytest.approx(answer(1), abs=1e-5)
        assert answer(1e-18, eps=1e-8) == pytest.approx([0, 1, 1], abs=1e-6)
