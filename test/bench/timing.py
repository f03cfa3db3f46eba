"""Measuring and reporting, shared by the benchmarks."""

import re
import statistics
import threading
import time
from contextlib import contextmanager
from pathlib import Path

# A shared machine changes speed from second to second, so a race goes on for this long.
RACE_SECONDS = 8
MIN_ROUNDS, MAX_ROUNDS = 3, 15

missed = []


def prepare(db):
    """The settings that every figure is measured under."""
    db.execute("SET jit = off; SET max_parallel_workers_per_gather = 0; SET work_mem = '64MB'")


def draw(expression, below):
    """SQL for a repeatable pseudo-random integer in [0, below)."""
    return f"mod(hashint8extended({expression}, 1) & 281474976710655, {below})::int"


def time_query(db, query, runs):
    """Milliseconds of each run of a prepared query after a warm-up, and its rows."""
    db.execute(f"PREPARE timed AS {query}")
    answer = db.rows("EXECUTE timed")
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        db.pgconn.exec_(b"EXECUTE timed")
        times.append((time.perf_counter() - start) * 1000)
    db.execute("DEALLOCATE timed")
    return times, answer


def race(name, ours, rival, runs=5, target=None, same_answer=True):
    """Times two (session, query) pairs in alternating rounds, and reports the ratio of their medians."""
    our_times, rival_times = [], []
    deadline = time.monotonic() + RACE_SECONDS
    for done in range(MAX_ROUNDS):
        if done >= MIN_ROUNDS and time.monotonic() > deadline:
            break
        times, answer = time_query(*ours, runs)
        our_times += times
        times, expected = time_query(*rival, runs)
        rival_times += times
        assert not same_answer or answer == expected, f"{name}: bitkit answered {answer}, the rival {expected}"
    our_ms, rival_ms = statistics.median(our_times), statistics.median(rival_times)
    ratio = rival_ms / our_ms
    figures = f"bitkit {our_ms:10.3f} ms   rival {rival_ms:10.3f} ms   {ratio:8.2f}x"
    report(name, figures, target and f"{target:g}x", target is None or ratio >= target)
    return our_ms, rival_ms


@contextmanager
def watch_memory(pid):
    """Yields a list of samples of a process's private memory in MB, which grows until the end."""
    samples, done = [], threading.Event()

    def sample():
        samples.append(int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024)

    def keep_sampling():
        while not done.wait(0.02):
            sample()

    sample()
    watcher = threading.Thread(target=keep_sampling)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def report(name, figures, target=None, met=True):
    verdict = f"   target {target}{'' if met else '   MISSED'}" if target else ""
    print(f"{name:40}{figures}{verdict}", flush=True)
    if not met:
        missed.append(name)
