import os

import numpy as np


def bowl(x):
    return float(x @ x) - 1000 + float(os.environ.get("BOWL_OFFSET", 0))


def shaky(x):
    return float(x @ x) + np.random.default_rng().normal()


def shrink(run, stall=0.1):
    x = run.x0
    while True:
        run.evaluate(x)
        x = stall + (x - stall) / 2
