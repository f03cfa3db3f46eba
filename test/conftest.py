import os
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support import database, private_folder


@pytest.fixture
def db():
    """A session in a new database that has bitkit."""
    with database() as session:
        yield session


@pytest.fixture(scope="module")
def shared_db():
    """The same, shared by the tests of one file."""
    with database() as session:
        yield session


@pytest.fixture(scope="session")
def real_data():
    if "BITKIT_DATA" not in os.environ:
        pytest.skip("BITKIT_DATA does not name the folder of real data sets")
    return Path(os.environ["BITKIT_DATA"])


@pytest.fixture(scope="session")
def redis():
    """Sends one command to a private redis-server, and returns an int, bytes or None."""
    folder = private_folder()
    path = folder / "socket"
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--dir", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server, socket.socket(socket.AF_UNIX) as client:
        try:
            deadline = time.monotonic() + 30
            while client.connect_ex(str(path)) != 0:
                assert time.monotonic() < deadline, "redis-server did not start"
                time.sleep(0.02)
            replies = client.makefile("rb")

            def send(*words):
                encoded = [word if isinstance(word, bytes) else str(word).encode() for word in words]
                client.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in encoded))
                kind, line = replies.read(1), replies.readline().rstrip()
                assert kind != b"-", line
                if kind == b"$":
                    return None if line == b"-1" else replies.read(int(line) + 2)[:-2]
                return int(line) if kind == b":" else line

            yield send
        finally:
            server.terminate()
