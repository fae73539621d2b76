"""The network's forward pass, compiled into the searches.

A matrix product from BLAS rounds a row differently in batches of different sizes, which would make
a run depend on its neighbours. This pass does not, and it spares each worker the import of torch.
"""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from optarena import OptionError
from optarena.compiled import inline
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
    """Room for a pass: the inputs, both hidden layers and the outputs, a row for each."""
    return np.zeros((4, max(inputs, outputs) + HIDDEN), np.float32)


@intrinsic
def _block(_: Any, weights: Any, x: Any, out: Any) -> Any:
    """out[:HIDDEN] = weights[0] + x @ weights[1:], summed in order.

    Written as one LLVM vector, the sums stay in registers; numba's own loop stores them each time.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weights, x, out = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.FloatType(), HIDDEN)
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), HIDDEN), None)
        rows = builder.bitcast(weights.data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, builder.load(rows, align=4))
        with cgutils.for_range(builder, x.nitems) as loop:
            entry = builder.load(builder.gep(x.data, [loop.index]))
            first = builder.insert_element(ir.Constant(vector, None), entry, ir.IntType(32)(0))
            row = builder.gep(rows, [builder.add(loop.index, loop.index.type(1))])
            term = builder.fmul(
                builder.shuffle_vector(first, first, zeros), builder.load(row, align=4)
            )
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), builder.bitcast(out.data, vector.as_pointer()), align=4)

    return types.none(weights, x, out), build


@inline
def forward(network: Singles, activations: Singles, inputs: int, outputs: int) -> None:
    """Fill in `activations[-1]` from `activations[0]`."""
    first = 0
    for layer in range(2):
        width = HIDDEN if layer else inputs
        _block(network[first:], activations[layer, :width], activations[layer + 1])
        for unit in range(HIDDEN):
            activations[layer + 1, unit] = max(activations[layer + 1, unit], np.float32(0))
        first += width + 1
    for unit in range(0, outputs, HIDDEN):
        _block(network[first:], activations[2, :HIDDEN], activations[3, unit:])
        first += HIDDEN + 1
