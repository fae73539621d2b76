"""A user's file, for tests to copy. A run is told by the first coordinate of its start point."""

import ctypes
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

import optarena


def misbehave(how):
    if how == "raise":
        raise ZeroDivisionError("on purpose")
    if how == "sys.exit":
        sys.exit(0)
    if how == "os._exit":
        os._exit(0)
    if how == "segfault":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "spin":  # in C, with the GIL held
        sum(range(10**15))
    while how == "block":  # likewise, but it leaves the processor to other tests
        ctypes.PyDLL(None).sleep(100)
    while how == "sleep":
        with suppress(BaseException):
            time.sleep(100)


def search(run, how="", at=None, pause=0.0):
    run.evaluate(run.x0)
    if run.x0[0] == at:
        misbehave(how)
    time.sleep(pause)
    while True:
        run.evaluate(run.rng.uniform(run.lower, run.upper))


def never_stops(run):
    while True:
        with suppress(BaseException):
            search(run)


def search_together(batch, how="", at=None, pause=0.0):
    batch.evaluate(batch.x0)
    if at in batch.x0[:, 0].tolist():
        misbehave(how)
    time.sleep(pause * batch.size)
    while True:
        batch.evaluate(batch.rng.uniform(batch.lower, batch.upper))


def bowl(x):
    """It misbehaves at the point that `lure` asks for."""
    faults = ["raise", "sys.exit", "os._exit", "segfault", "killed", "block"]
    if x[0] == x[1] and x[0] in range(len(faults)):
        misbehave(faults[int(x[0])])
    return x @ x


def lure(run, fault: int, at: float):
    if run.x0[0] == at:
        run.evaluate([fault, fault])
    search(run)


class Flawed:
    """A problem whose third instance cannot be made."""

    def domain(self, dimension):
        return optarena.Domain(-1, 1)

    def instances(self, draw):
        if 3 in draw.numbers:
            raise OSError("no third instance")
        return optarena.PointwiseInstances([np.sum] * len(draw.numbers))


def chatter(run):
    print("from Python")
    os.write(2, b"from C\n")
    if run.x0[0] < 0:
        print("x" * 10**6)


def hang_while_told(run, at: float):
    """While there is a file `hang`, one run starts a program and hangs in C."""
    if run.x0[0] == at and Path("hang").exists():
        child = subprocess.Popen(["sleep", "600"])
        Path("pids.new").write_text(f"{os.getpid()} {child.pid}")
        Path("pids.new").rename("pids")
        misbehave("block")
    search(run)


def wanders(run):
    """It needs the working folder, and leaves it."""
    run.evaluate(run.x0 * Path("unruly.py").stat().st_size)
    os.chdir("..")


def has_a_pool(run):
    with ProcessPoolExecutor(1) as pool:
        run.evaluate([pool.submit(bowl, np.array([1.0, 2.0])).result(), 0])


HOARD = []


def leaks(x, how="MemoryError", room=2, fatal=None):
    """Each call keeps some memory, and a process has room for a few. `fatal` needs more."""
    HOARD.append(x)
    if len(HOARD) > room or x[0] == fatal:
        if how == "MemoryError":
            raise MemoryError
        misbehave(how)
    return x @ x
