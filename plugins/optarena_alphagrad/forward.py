"""The network's forward pass, compiled into the searches.

A matrix product from BLAS rounds a row differently in batches of different sizes, which would make
a run depend on its neighbours. This pass does not, and it spares each worker the import of torch.
"""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from optarena import OptionError
from optarena.compiled import inline
from optarena_alphagrad.vectors import affine, rectify
from optarena_learning.weights import Arrays, Weights, load_weights

Singles: TypeAlias = NDArray[np.float32]

HIDDEN = 64
_LAYERS = ("0", "2", "4")


def chosen_weights(kind: str, file: Path | None, model: str, default: str) -> Weights | None:
    """The weights that the options `weights` and `model` name, or None for `untrained`."""
    if file is not None and model != default:
        raise OptionError("model", f"is {model!r}, but `weights` names a file; remove one of them")
    if model == "untrained":
        return None
    shipped = Path(__file__).with_name("weights") / f"{kind}-{model}.safetensors"
    return load_weights(file or shipped, kind)


def shapes(inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
    """The arrays of `network.new_network`."""
    sizes = zip(_LAYERS, (inputs, HIDDEN, HIDDEN), (HIDDEN, HIDDEN, outputs), strict=True)
    return {
        f"{layer}.{part}": shape
        for layer, before, after in sizes
        for part, shape in (("weight", (after, before)), ("bias", (after,)))
    }


def pack(arrays: Arrays | None, inputs: int, outputs: int) -> Singles:
    """The network as one (any, HIDDEN) matrix. With no arrays, every output is zero.

    Each block of HIDDEN outputs takes a row of biases, then a row of weights for each input.
    """
    arrays = arrays or {name: np.zeros(shape) for name, shape in shapes(inputs, outputs).items()}
    blocks = []
    for layer in _LAYERS:
        matrix = np.vstack([arrays[f"{layer}.bias"], arrays[f"{layer}.weight"].T])
        matrix = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % HIDDEN)))
        blocks += np.hsplit(matrix, matrix.shape[1] // HIDDEN)
    return np.ascontiguousarray(np.vstack(blocks), np.float32)


def new_activations(inputs: int, outputs: int) -> Singles:
    """The buffer for a pass: the inputs, both hidden layers and the outputs, a row for each."""
    return np.zeros((4, max(inputs, outputs) + HIDDEN), np.float32)


@inline
def forward(network: Singles, activations: Singles, inputs: int, outputs: int) -> None:
    """Fill in `activations[-1]` from `activations[0]`."""
    first = 0
    for layer in range(2):
        width = HIDDEN if layer else inputs
        affine(network[first:], activations[layer, :width], activations[layer + 1], HIDDEN)
        rectify(activations[layer + 1], HIDDEN)
        first += width + 1
    for unit in range(0, outputs, HIDDEN):
        affine(network[first:], activations[2, :HIDDEN], activations[3, unit:], HIDDEN)
        first += HIDDEN + 1
