"""Calls into compiled code follow the types of their arguments, or raise."""

import gc
import weakref

import numpy as np
import pytest
from numba import TypingError

from optarena.compiled import copy_row, jit
from optarena.compiled._numba.handles import data_handle, entry_point


@jit
def item(handle, index):
    return handle.contents[0][index]


@jit
def fill(handle, values):
    for i in range(len(values)):
        handle.contents[0][i] = values[i]


@jit
def copy_first_row(handle, source):
    copy_row(handle.contents[0], 0, source, 0)


def test_arrays_of_another_type_or_layout_are_read_correctly():
    to = np.zeros(3)
    handle = data_handle(to)
    for values in (np.arange(3.0), np.arange(6.0)[::2], np.array([7, 8, 9]), np.ones(3, "f4")):
        fill(handle, values)
        assert to.tolist() == values.tolist()


def test_a_layout_that_cannot_be_compiled_raises():
    handle = data_handle(np.zeros((2, 2)))
    copy_first_row(handle, np.ones((2, 2)))
    with pytest.raises(TypingError, match="copy_row"):
        copy_first_row(handle, np.ones((2, 4))[:, ::2])


def test_handles_of_different_types_get_their_own_code():
    for values in 2 * [np.arange(3.0), np.arange(3), np.arange(6.0)[::2]]:
        handle = data_handle(values)
        assert item(handle, 1) == values[1]
        assert entry_point(item, handle, 0)(handle, 2) == values[2]


def test_an_unchecked_call_takes_no_array():
    with pytest.raises(TypeError, match="only handles and numbers"):
        entry_point(fill, data_handle(np.zeros(3)), np.zeros(3))


def test_a_handle_keeps_its_arrays_alive_and_no_longer():
    values = np.arange(3.0)
    handle, reference = data_handle(values), weakref.ref(values)
    del values
    gc.collect()
    assert reference() is not None
    assert item(handle, 2) == 2
    del handle
    assert reference() is None
