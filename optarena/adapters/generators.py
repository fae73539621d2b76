"""Seeds the global generators for a library that draws from them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed `numpy.random` and `random` for a block, then restore them. `seed` is below 2**32."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
