#!/usr/bin/env python3
"""Runs the benchmarks: each test/bench/bench_NAME.py has a run(scale). Start it through test/scratch."""

import argparse
import importlib
import sys
from pathlib import Path

import timing

HERE = Path(__file__).resolve().parent


def main():
    sys.path.append(str(HERE.parent))
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the data")
    arguments = parser.parse_args()
    for name in arguments.names or known:
        if name not in known:
            parser.error(f"no benchmark is named {name}")
        print(f"== {name}", flush=True)
        importlib.import_module(f"bench_{name}").run(arguments.scale)
    print("missed: " + ", ".join(timing.missed) if timing.missed else "every target met")
    return 1 if timing.missed else 0


if __name__ == "__main__":
    sys.exit(main())
