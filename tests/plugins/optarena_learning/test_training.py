import click
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

from optarena import InputError
from optarena_learning.command import train_command
from optarena_learning.training import Training, arrays_of
from optarena_learning.weights import load_weights


@train_command("toy")
@click.option("--rate", default=0.1)
@click.pass_obj
def toy(events, job, rate):
    training = Training(job, {"rate": rate})
    network = torch.nn.Linear(2, 1).to(training.device)
    optimizer = torch.optim.Adam(network.parameters(), rate)
    for step in training.steps(6, network, optimizer):
        if step == events.get("stop"):
            raise KeyboardInterrupt
        loss = network(torch.randn(4, 2)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        training.record(loss=loss.item())
        training.record_validation(network, -abs(step - 3))
        events[step] = arrays_of(network)
    training.finish(network)


def train(out, *arguments, **events):
    CliRunner().invoke(toy, ["--out", str(out), *arguments], obj=events, catch_exceptions=False)
    return events


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new" / "toy.safetensors"


def test_it_writes_the_best_network_its_command_and_a_curve(out):
    history = train(out, "--rate", "0.2")
    weights = load_weights(out, "toy")
    assert (weights.arrays["weight"] == history[3]["weight"]).all()
    assert weights.command == "optarena train toy --seed 0 --rate 0.2"
    assert pd.read_csv(out.with_name("toy.curve.csv"))["step"].tolist() == [1, 2, 3, 4, 5, 6]
    assert sorted(file.name for file in out.parent.iterdir()) == ["toy.curve.csv", out.name]


def test_a_resumed_training_equals_an_unbroken_one(out, tmp_path):
    train(whole := tmp_path / "toy.safetensors")
    train(out, stop=3)
    with pytest.raises(InputError, match="add --resume"):
        train(out)
    with pytest.raises(InputError, match="other settings"):
        train(out, "--resume", "--rate", "0.5")
    assert 0 not in train(out, "--resume")
    assert out.read_bytes() == whole.read_bytes()
    assert out.with_suffix(".curve.csv").read_text() == whole.with_suffix(".curve.csv").read_text()


def test_a_file_is_replaced_only_on_request(out):
    train(out)
    first = out.read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        train(out, "--seed", "1")
    with pytest.raises(InputError, match="no checkpoint"):
        train(out, "--seed", "1", "--resume")
    assert out.read_bytes() == first
    train(out, "--seed", "1", "--overwrite")
    assert out.read_bytes() != first


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_refused(out, device):
    with pytest.raises(InputError, match=f"--device is '{device}'"):
        train(out, "--device", device)
