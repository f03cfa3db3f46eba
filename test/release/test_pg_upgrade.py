"""Every type through pg_upgrade, from PostgreSQL 14 to 18."""

import os
import subprocess
from pathlib import Path

import pytest
from support import TOP, Cluster, every_type, private_folder


@pytest.mark.slow
@pytest.mark.postgres(since=18)
def test_from_14_to_18():
    old_config = Path(os.environ["BITKIT_DEPS"]) / "pg14/bin/pg_config"
    if not old_config.exists():
        pytest.skip("there is no old server: `scripts/deps postgres 14` gets one")
    root = private_folder()
    root.chmod(0o755)
    staged = subprocess.check_output([TOP / "test/stage", root], env=os.environ | {"PG_CONFIG": str(old_config)})
    old_programs = staged.decode().strip()

    with Cluster(bindir=old_programs) as old:
        with old.connect() as before:
            assert before.info.server_version // 10000 == 14
            before.execute("CREATE EXTENSION bitkit")
            every_type.create(before)
            expected = every_type.contents(before)
        old.stop()
        new = Cluster()
        new.initialize()
        # 18 turns checksums on by default, and both sides must agree.
        new.run("pg_checksums", "--disable", "--no-sync", "-D", "data")
        new.run(
            "pg_upgrade", "-b", old_programs, "-d", old.folder / "data", "-D", "data", "-U", "postgres", "--no-sync"
        )

    new.start()
    with new.connect() as after:
        assert every_type.contents(after) == expected
        every_type.assert_usable(after)
    new.stop()
