"""Times optarena beside its peers, and prints a Markdown table of the ratios.

    python tests/benchmarks/run.py [PART ...] [--seed N]

Each part is a module bench_PART.py beside this file, and runs in a process of its own. The
peers come with `pip install -e ".[benchmark]"`. Use a machine that is otherwise idle.
"""

import argparse
import importlib
import os
import secrets
import subprocess
import sys
from pathlib import Path

from timing import Ratio

PARTS = sorted(
    file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py")
)
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
}


def amount(value: float, unit: str) -> str:
    if unit.startswith("s"):
        scale, prefix = next(
            p
            for p in ((1, ""), (1e3, "m"), (1e6, "µ"), (1e9, "n"))
            if value * p[0] >= 1 or p[1] == "n"
        )
        value, unit = value * scale, prefix + unit
    return f"{float(f'{value:.3g}'):,g} {unit}"


def share(ratio: float) -> str:
    return f"1/{float(f'{1 / ratio:.3g}'):,g}" if 0 < ratio <= 0.5 else f"{ratio:.2f}"


def row(ratio: Ratio) -> str:
    value = ratio.ours / ratio.peer
    goal = ""
    if ratio.limit is not None:
        goal = share(ratio.limit) + ("" if value <= ratio.limit else " **missed**")
    costs = amount(ratio.ours, ratio.unit), ratio.peer_name, amount(ratio.peer, ratio.unit)
    case = ratio.case.replace(" 1 runs", " 1 run")
    return f"| {' | '.join([case, *costs, share(value), goal])} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}")
    if arguments.here:
        module = importlib.import_module(f"bench_{arguments.parts[0]}")
        print("| Case | optarena | Peer | Its cost | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
        for ratio in module.measure(arguments.seed):
            print(row(ratio), flush=True)
        return 0
    print(f"Seed {arguments.seed}")
    statuses = []
    for part in arguments.parts or PARTS:
        print(f"\n### {part}\n", flush=True)
        command = [sys.executable, __file__, part, "--here", f"--seed={arguments.seed}"]
        statuses.append(subprocess.run(command, env=os.environ | ONE_THREAD).returncode)
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
