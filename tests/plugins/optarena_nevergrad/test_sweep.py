"""Every name, in two fresh processes that take the names in opposite orders."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from optarena.plugin.registry import registry
from optarena_nevergrad import FAMILIES

SPECS = {offer.spec.name: offer.spec for offer in registry().optimizers.offers("nevergrad.*")}
AVAILABLE = [name for name, spec in SPECS.items() if not spec.unavailable]


def observed(names, folder, hash_seed):
    home, record = folder / f"home-{hash_seed}", folder / f"rows-{hash_seed}.jsonl"
    home.mkdir()
    process = subprocess.run(
        [sys.executable, Path(__file__).with_name("sweep.py"), record, *names],
        cwd=home,
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed), "TMPDIR": str(home)},
        capture_output=True,
        text=True,
    )
    rows = [json.loads(line) for line in record.read_text().splitlines()]
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
    assert not list(home.iterdir())
    return {(row["name"], row["dimension"]): row | {"microseconds": None} for row in rows}


def sweep(names, folder):
    forward, backward = observed(names, folder, 1), observed(names[::-1], folder, 2)
    assert len(forward) == 2 * len(names)
    sound = {"status": "completed", "spent_exactly": True, "inside": True, "threads": 1}
    assert [row for row in forward.values() if row | sound != row] == []
    assert [key for key in forward if forward[key] != backward[key]] == []


def test_at_least_510_registered_names_are_available():
    assert len({name.removeprefix("nevergrad.") for name in AVAILABLE} - set(FAMILIES)) >= 510


def test_a_sample_of_names(tmp_path):
    quick = [name for name in AVAILABLE if SPECS[name].cost < 2e-3]
    sweep(random.Random(0).sample(quick, 12), tmp_path)


@pytest.mark.slow
def test_every_name(tmp_path):
    sweep(AVAILABLE, tmp_path)
