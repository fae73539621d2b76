import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from optarena import OptionError
from optarena_learning.weights import Weights, load_weights, save_weights

ARRAYS = {"w": np.arange(6, dtype=np.float32).reshape(2, 3).T / 7, "count": np.array(3)}


def write(path, arrays=ARRAYS, **options):
    save_weights(path, Weights("toy", arrays, {"size": 3}, 5, "optarena train toy"), **options)
    return path


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "toy.safetensors")


def test_a_file_keeps_its_arrays_and_provenance(file):
    weights = load_weights(file, "toy")
    for arrays in (weights.arrays, load_file(file)):
        np.testing.assert_array_equal(arrays["w"], ARRAYS["w"], strict=True)
        assert arrays["count"].shape == ()
    assert (weights.settings, weights.seed) == ({"size": 3}, 5)
    assert weights.command == "optarena train toy"


def test_half_precision_is_only_for_storage(file):
    write(file, half=True)
    assert load_file(file)["w"].dtype == np.float16
    expected = ARRAYS["w"].astype(np.float16).astype(np.float32)
    np.testing.assert_array_equal(load_weights(file, "toy").arrays["w"], expected, strict=True)


def test_a_file_is_read_again_only_when_it_changes(file):
    assert load_weights(file, "toy") is load_weights(file, "toy")
    write(file, ARRAYS | {"count": np.array(4)})
    assert load_weights(file, "toy").arrays["count"] == 4


def from_a_later_release(file):
    with safe_open(file, "numpy") as opened:
        record = json.loads(opened.metadata()["optarena"]) | {"format": 2}
    save_file(load_file(file), file, {"optarena": json.dumps(record)})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file.unlink(), "does not exist"),
        (lambda file: file.write_bytes(b""), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-3]), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1] + b"\x01"), "its own record"),
        (lambda file: save_file({"w": np.ones(2)}, file), "not written by optarena"),
        (lambda file: write(file, {"w": np.array([np.nan])}), "NaN"),
        (from_a_later_release, "format 2"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(file, damage, cause):
    damage(file)
    with pytest.raises(OptionError, match=f"toy.safetensors.*{cause}.*optarena train toy"):
        load_weights(file, "toy")


def test_weights_for_something_else_are_refused(file):
    with pytest.raises(OptionError, match="holds weights for toy"):
        load_weights(file, "other")
    weights = load_weights(file, "toy")
    with pytest.raises(OptionError, match=r"shape \(3, 2\), not \(2, 2\)"):
        weights.expect({"w": (2, 2)})
    with pytest.raises(OptionError, match="lacks the array 'b'"):
        weights.expect({"b": (2,)})
    with pytest.raises(OptionError, match="setting 'depth'"):
        weights.setting("depth", int)
