"""Runs optimizers in this process, in the order given: `python sweep.py OUT.jsonl NAME...`."""

import faulthandler
import hashlib
import json
import sys
import threading
import time

import numpy as np

import optarena
from optarena.plugin.registry import registry

BUDGETS = {2: 80, 10: 120}
SLOW_BUDGET = 13


def observe(name, dimension):
    points = []

    def bowl(x):
        points.append(x)
        return np.arange(1, dimension + 1) @ (x - 1.5) ** 2

    slow = registry().optimizers.find(name).spec.cost > 0.02
    budget = SLOW_BUDGET if slow else BUDGETS[dimension]
    problem = {"name": bowl, "dimension": dimension, "bounds": [-4, 6]}
    suite = {"runs": 1, "budget": budget, "optimizers": [name], "problems": [problem]}
    started = time.process_time()
    row = optarena.run(suite, jobs=0).runs.iloc[0]
    del points[:4]  # the probe's calls, which are not charged
    return {
        "name": name,
        "dimension": dimension,
        "status": row.status,
        "message": row.message,
        "spent_exactly": bool(len(points) == row.evaluations == budget),
        "inside": bool(np.all(np.abs(np.array(points) - 1) <= 5)),
        "points": hashlib.sha256(np.array(points).tobytes()).hexdigest(),
        "answer": [row.best_value, *row.best_x],
        "threads": threading.active_count(),
        "microseconds": round((time.process_time() - started) / budget * 1e6),
    }


if __name__ == "__main__":
    with open(sys.argv[1], "w", buffering=1) as out:  # noqa: PTH123
        for name in sys.argv[2:]:
            for dimension in BUDGETS:
                faulthandler.dump_traceback_later(300, exit=True)
                print(json.dumps(observe(name, dimension)), file=out)
