"""Short trainings through the command line, in a process that has already imported and compiled."""

import contextlib
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import pandas as pd
from click.testing import CliRunner
from plain_alphagrad import plain_alphagrad
from timing import Ratio, cost_per_evaluation, cpu_seconds

from optarena.cli.main import main

EPISODES, STEPS = 320, 100


def training_seconds(words: str, seed: int) -> float:
    def train():
        command = f"train {words} --seed {seed} --out w.safetensors --overwrite"
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    return cpu_seconds(train, 1)


def measure(seed: int) -> Iterator[Ratio]:
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        ours = training_seconds(f"alphagrad --episodes {EPISODES}", seed)
        # A step of an episode makes 21 calls or more, so the peer's time is a lower bound.
        calls = 21 * EPISODES * pd.read_csv("w.curve.csv")["length"].mean()
        plain = cost_per_evaluation(plain_alphagrad, "rosenbrock-family", runs=8, budget=2_040)
        case = f"train alphagrad, {EPISODES} episodes"
        yield Ratio(case, ours, calls * plain, "the plain search alone")

        words = "lstm-l2o --dimension 2 --validation 32 --steps"
        together = training_seconds(f"{words} {STEPS} --batch 32", seed) / (32 * STEPS)
        pairs = training_seconds(f"{words} {STEPS} --batch 2", seed) / (2 * STEPS)
        yield Ratio("train lstm-l2o, per function", together, pairs, "batches of two")
