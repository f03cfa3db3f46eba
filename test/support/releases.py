"""Servers that run a released bitkit, built from its commit."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support import TOP, Cluster, private_folder

COMMITS = {"1.0": "fac4a1a", "1.1": "94b1e3b"}


def checkout(commit):
    """The commit's files. They are kept with the fetched dependencies, so that each server builds them once."""
    folder = Path(os.environ["BITKIT_DEPS"]) / f"release-{commit}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "Makefile").exists():
            files = subprocess.check_output(["git", "-C", TOP, "archive", commit])
            subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    return folder


class ReleaseCluster(Cluster):
    def __init__(self, commit, settings):
        self.root = private_folder()
        self.root.chmod(0o755)
        environment = os.environ | {"PG_CONFIG": os.environ["BITKIT_PG_CONFIG"], "COPT": "-O0"}
        programs = subprocess.check_output([checkout(commit) / "test/stage", self.root], env=environment, text=True)
        super().__init__(settings, programs.strip())

    def install_current(self):
        """Replaces the release's files with this checkout's, as a package upgrade does, and restarts."""
        self.stop()
        environment = os.environ | {"PG_CONFIG": os.environ["BITKIT_PG_CONFIG"]}
        subprocess.run([TOP / "scripts/build-into", self.root], env=environment, check=True)
        self.start()


@contextmanager
def release(version, settings=""):
    """A running Cluster whose bitkit is that release, library and all."""
    cluster = ReleaseCluster(COMMITS[version], settings)
    try:
        with cluster:
            yield cluster
    finally:
        shutil.rmtree(cluster.root)
