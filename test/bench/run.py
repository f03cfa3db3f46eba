#!/usr/bin/env python3
"""Runs the benchmarks, or the load tests. Start it through test/scratch.

Each test/bench/bench_NAME.py and load_NAME.py has a run(scale). A missed target is reported, since speed depends on the
machine. The run fails only if something could not be measured.
"""

import argparse
import importlib
import sys
import traceback
from pathlib import Path

import timing

HERE = Path(__file__).resolve().parent


def main():
    sys.path.append(str(HERE.parent))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="all by default")
    parser.add_argument("--load", action="store_true", help="runs the load tests")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the data")
    arguments = parser.parse_args()
    kind = "load_" if arguments.load else "bench_"
    known = sorted(path.stem.removeprefix(kind) for path in HERE.glob(f"{kind}*.py"))
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no {', '.join(sorted(unknown))}: choose from {', '.join(known)}")

    unmeasured = []
    for name in arguments.names or known:
        print(f"== {name}", flush=True)
        try:
            importlib.import_module(kind + name).run(arguments.scale)
        except Exception:
            traceback.print_exc()
            unmeasured.append(name)
    print("missed: " + ", ".join(timing.missed) if timing.missed else "no target was missed")
    if unmeasured:
        print("could not measure: " + ", ".join(unmeasured))
    return 1 if unmeasured else 0


if __name__ == "__main__":
    sys.exit(main())
