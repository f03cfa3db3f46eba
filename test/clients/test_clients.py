"""Runs the client examples."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import TOP

BOTH = range(0, 1_000_000, 6)
INTERSECTIONS = [f"{protocol}: {len(BOTH)} users, from 0 to {BOTH[-1]}" for protocol in ("text", "binary")]


def output_of(db, *command):
    db.execute(f"ALTER DATABASE {db.info.dbname} SET roaringbitmap.output_format = 'array'")
    env = os.environ | {"PGDATABASE": db.info.dbname}
    return subprocess.check_output(command, env=env, text=True).splitlines()


def test_python(db):
    expected = [*INTERSECTIONS, f"64-bit: [5, {2**40}]", "hll: 501 keys"]
    assert output_of(db, sys.executable, TOP / "examples/client.py") == expected


def test_node(db, tmp_path):
    for name in ("client.js", "package.json"):
        shutil.copy(TOP / "examples/node" / name, tmp_path)
    (tmp_path / "node_modules").symlink_to(Path(os.environ["BITKIT_DEPS"]) / "node-libraries/node_modules")
    assert output_of(db, "node", tmp_path / "client.js") == INTERSECTIONS
