from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from optarena_learning.training import arrays_of
from optarena_learning.weights import load_weights
from optarena_lstm import WEIGHTS, family
from optarena_lstm.plus.curriculum import curriculum
from optarena_lstm.plus.hyperparameters import NAMES, UNTRAINED
from optarena_lstm.plus.network import CompiledPolicy
from optarena_lstm.plus.search import Search
from optarena_lstm.plus.training import Policy, advantages, evolution_gradient

PLANE = curriculum([], 2)[1].problem


def test_the_shipped_weights_saw_generated_functions_only():
    weights = load_weights(WEIGHTS / "plus.safetensors", "lstm-l2o-plus")
    assert weights.command == "optarena train lstm-l2o-plus --seed 0"
    assert all(p["label"].startswith("generated") for p in weights.settings["problems"])


def test_the_compiled_network_is_torchs():
    torch.manual_seed(0)
    policy = Policy(5)
    torch.nn.init.normal_(policy.head.weight)
    runs = family.validation_runs(PLANE, 0, 9, 3)
    search = Search(runs.batch, slice(None), np.exp(UNTRAINED))
    compiled = CompiledPolicy(arrays_of(policy), search)
    steps = [(search.inputs.copy(), compiled.advance(r).copy()) for r in search.steps() if len(r)]
    inputs, log_multipliers = map(np.array, zip(*steps, strict=True))
    assert policy(torch.tensor(inputs))[0].detach().numpy() == pytest.approx(
        log_multipliers, abs=1e-5
    )


def test_advantages_by_hand():
    found = advantages(np.array([1.0, 0.0, 2.0]), np.array([3.0, 2.0, 1.0]), 0.5)
    assert found == pytest.approx([0 - 1 / 2 + 1 / 4, -1 + 1 / 2, 1])


def test_the_evolution_strategy_points_a_bad_hyperparameter_back():
    logs = UNTRAINED.copy()
    logs[[NAMES.index(f"{model}.stride") for model in ("separable", "full")]] = np.log(0.2)
    runs = family.training_runs(PLANE, 0, 30, 0, 500, copies=2)
    slopes = evolution_gradient(np.exp(logs), runs, np.random.default_rng(0))
    assert NAMES[slopes.argmax()].endswith("stride")


def test_training_repeats_itself_and_its_file_runs(train, runs_of):
    Path("s.yaml").write_text("budget: 20\nproblems: [beale, {name: sphere, dimension: 3}]\n")
    for name in "ab":
        train(f"lstm-l2o-plus --suite s.yaml --knob-steps 2 --steps 2 --batch 4 --out {name}.st")
    assert Path("a.st").read_bytes() == Path("b.st").read_bytes()
    assert pd.read_csv("a.curve.csv").validation.notna().tolist() == [False, True, False, True]
    own = runs_of({"name": "lstm-l2o-plus", "options": {"weights": "a.st"}}, "beale", budget=20)
    assert set(own.status) == {"completed"}
    assert (own.best_value != runs_of("lstm-l2o-plus", "beale", budget=20).best_value).all()


def test_training_needs_a_known_minimum(train):
    Path("mine.py").write_text("def f(x):\n    return x @ x\n")
    Path("s.yaml").write_text(
        "budget: 9\nproblems: [{name: 'mine.py:f', dimension: 2, bounds: [0, 1]}]\n"
    )
    assert "`optimum_value`" in train("lstm-l2o-plus --suite s.yaml", status=2)
