"""One training: its device, seeds, progress, learning curve, checkpoints and weights file."""

import csv
import io
import json
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

import click
import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from optarena import InputError, OptionError
from optarena.training import as_json_data, write_atomically
from optarena_learning.command import Job
from optarena_learning.weights import Arrays, Weights, load_weights, save_weights

_SECONDS_BETWEEN_CHECKPOINTS = 20.0


def arrays_of(network: torch.nn.Module) -> dict[str, Any]:
    """A copy of a network's state as NumPy arrays."""
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_arrays(network: torch.nn.Module, arrays: Arrays) -> None:
    """Set a network's state from NumPy arrays."""
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def _device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"--device is {name!r}, which is unusable ({cause}); use cpu") from None
    return device


class Training:
    """One training. Create it before the network, because it seeds torch.

    A resumed training equals an unbroken one if each step takes its randomness from `seed_for`,
    its learning rate from the step's number, and all else from the network and the optimizer.
    """

    def __init__(self, job: Job, settings: Mapping[str, Any]) -> None:
        self.job = job
        self.settings: dict[str, Any] = as_json_data(settings)
        self.device = _device(job.device)
        self.curve: list[dict[str, float]] = []
        self.curve_file = job.out.with_suffix(".curve.csv")
        self.checkpoint_file = job.out.with_suffix(".checkpoint.safetensors")
        self._step = 0
        self._best: dict[str, Any] = {}
        self._best_arrays: Arrays = {}
        self._check_files()
        torch.set_num_threads(1)  # the rounding of a sum depends on the number of threads
        torch.manual_seed(job.seed)

    def _check_files(self) -> None:
        job, checkpoint = self.job, self.checkpoint_file
        if job.resume and not checkpoint.exists():
            raise InputError(f"there is no checkpoint {checkpoint}; leave out --resume")
        if checkpoint.exists() and not (job.resume or job.overwrite):
            remedy = "add --resume to go on with it, or --overwrite to start again"
            raise InputError(f"{checkpoint} holds an unfinished training; {remedy}")
        for file in (job.out, self.curve_file):
            if file.exists() and not (job.resume or job.overwrite):
                raise InputError(f"{file} exists; choose another --out, or add --overwrite")
        try:
            job.out.parent.mkdir(parents=True, exist_ok=True)
            (probe := job.out.with_name(f"{job.out.name}.partial")).touch()
            probe.unlink()
        except OSError as error:
            raise InputError(f"--out is {job.out}: {error.strerror}; choose another") from None

    def seed_for(self, *place: int) -> int:
        """A seed that depends only on the training's seed and these numbers."""
        return int(np.random.SeedSequence(self.job.seed, spawn_key=place).generate_state(1)[0])

    def steps(
        self, count: int, network: torch.nn.Module, optimizer: torch.optim.Optimizer
    ) -> Iterator[int]:
        """The steps still to do, with progress and checkpoints. Torch is seeded anew for each."""
        first = self._restore(network, optimizer) if self.job.resume else 0
        saved = -math.inf
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("training", total=count, completed=first)
            for self._step in range(first, count):
                torch.manual_seed(self.seed_for(self._step))
                yield self._step
                latest = list(self.curve[-1].items())[1:] if self.curve else []
                measures = [f"{name} {value:.4g}" for name, value in latest]
                status = "  ".join([f"step {self._step + 1} of {count}", *measures])
                bar.update(task, advance=1, description=status)
                if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._checkpoint(network, optimizer)
                    saved = time.monotonic()
                    if bar.disable:
                        click.echo(status, err=True)

    def record(self, **measures: float) -> None:
        """Add to this step's row of the learning curve."""
        if not self.curve or self.curve[-1]["step"] != self._step + 1:
            self.curve.append({"step": self._step + 1})
        self.curve[-1] |= {name: float(value) for name, value in measures.items()}

    def record_validation(self, network: torch.nn.Module, validation: float) -> None:
        """Record a validation score. `finish` writes the network that scored highest."""
        self.record(validation=validation)
        if validation >= self._best.get("validation", -math.inf):
            self._best = {"validation": float(validation), "step": self._step + 1}
            self._best_arrays = arrays_of(network)

    def finish(self, network: torch.nn.Module, *, half: bool = False, **notes: Any) -> None:
        """Write the weights and the learning curve, and remove the checkpoint."""
        job, arrays = self.job, self._best_arrays or arrays_of(network)
        self._require_finite(arrays)
        notes = as_json_data(self._best | notes)
        weights = Weights(job.kind, arrays, self.settings, job.seed, job.command, notes)
        self._write_curve()
        save_weights(job.out, weights, half=half)
        self.checkpoint_file.unlink(missing_ok=True)
        click.echo(f"wrote {job.out} and {self.curve_file}")

    def _require_finite(self, arrays: Arrays) -> None:
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise InputError(f"training diverged by step {self._step + 1}; lower the learning rate")

    def _write_curve(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: 0 for row in self.curve for name in row}))
        writer.writeheader()
        writer.writerows(self.curve)
        write_atomically(self.curve_file, text.getvalue().encode())

    def _checkpoint(self, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        job = self.job
        arrays = {f"network/{name}": array for name, array in arrays_of(network).items()}
        arrays |= {f"best/{name}": array for name, array in self._best_arrays.items()}
        for index, state in optimizer.state_dict()["state"].items():
            arrays |= {f"optimizer/{index}/{k}": v.cpu().numpy() for k, v in state.items()}
        self._require_finite(arrays)
        notes = {"done": self._step + 1, "curve": json.dumps(self.curve), "best": self._best}
        kind = f"{job.kind} --resume"
        save_weights(
            self.checkpoint_file, Weights(kind, arrays, self.settings, job.seed, job.command, notes)
        )
        self._write_curve()

    def _restore(self, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
        try:
            saved = load_weights(self.checkpoint_file, f"{self.job.kind} --resume")
        except OptionError as error:
            cause = error.complaint.rpartition(";")[0]
            raise InputError(f"the checkpoint {cause}; use --overwrite, not --resume") from None
        if (saved.settings, saved.seed) != (self.settings, self.job.seed):
            made = f"{self.checkpoint_file} was made with other settings"
            raise InputError(f"{made}; repeat them: {saved.command} --resume")
        parts: dict[str, dict[str, Any]] = {"network": {}, "best": {}, "optimizer": {}}
        for name, array in saved.arrays.items():
            part, _, rest = name.partition("/")
            parts[part][rest] = array
        load_arrays(network, parts["network"])
        state: dict[int, dict[str, torch.Tensor]] = {}
        for name, array in parts["optimizer"].items():
            index, _, key = name.partition("/")
            state.setdefault(int(index), {})[key] = torch.tensor(array)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        self._best, self._best_arrays = dict(saved.notes["best"]), parts["best"]
        self.curve = json.loads(saved.notes["curve"])
        return int(saved.notes["done"])
