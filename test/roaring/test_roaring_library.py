"""bitkit's use of CRoaring: its kernels' preconditions, and its allocator."""

import itertools
import operator
import os
import platform
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import TOP, database, private_folder
from support.roaring_model import NARROW, members_of

# CRoaring's internal names, and the one file that may use them.
INTERNAL = re.compile(
    r"""<roaring/(?!roaring\.h) | \b(rle16_t | \w+_CONTAINER_TYPE | (array|bitset|run)_container_t
         | (array_|bitset_|run_)*container_(?!bytes)\w+
         | bitset_(extract|lenrange|set_(len|list|range)|(reset|flip)_range)\w*)""",
    re.VERBOSE,
)
WRAPPERS = TOP / "src/roaring/core/croaring.h"
ASSUMPTIONS = ["layout", "questions", "writing", "validation", "pairs", "arrays", "runs", "words", "ranges", "lists"]

# The source release that the module contains, if it was built with `make CROARING=folder`.
RELEASE = TOP / ".croaring"

OPERATIONS = {"&": operator.and_, "|": operator.or_, "#": operator.xor, "-": operator.sub}


def output(*command):
    return subprocess.check_output(command, text=True)


def installed_module():
    return Path(output("pg_config", "--pkglibdir").strip()) / "bitkit.so"


@pytest.fixture(scope="module")
def library():
    """The shared library that the module loads, or one that is built from the release that it contains."""
    if not RELEASE.exists():
        return Path(re.search(r"libroaring\S* => (\S+)", output("ldd", installed_module()))[1])
    folder = private_folder()
    folder.chmod(0o755)
    sources = RELEASE.glob("src/**/*.c")
    output(compiler(), "-shared", "-fPIC", "-O2", "-w", *headers(), *sources, "-o", folder / "libroaring.so")
    return folder / "libroaring.so"


def compiler():
    """conda-forge's PostgreSQL needs the compiler that is installed beside it."""
    config = os.environ["BITKIT_PG_CONFIG"]
    folders = [output(config, "--bindir").strip(), f"{os.environ['BITKIT_DEPS']}/compiler/bin", os.environ["PATH"]]
    return shutil.which(Path(output(config, "--cc").split()[0]).name, path=os.pathsep.join(folders)) or "cc"


def headers():
    return ["-isystem", RELEASE / "include", "-isystem", Path(os.environ["BITKIT_DEPS"]) / "libs/include"]


def build(name, library, *flags):
    """Compiles a C file of this folder against the library."""
    folder = private_folder()
    folder.chmod(0o755)
    source, built = Path(__file__).with_name(f"{name}.c"), folder / name
    output(compiler(), *flags, *headers(), source, library, f"-Wl,-rpath,{library.parent}", "-o", built)
    built.chmod(0o755)
    return built


@pytest.fixture(scope="module")
def assumptions(library):
    return build("assumptions", library, "-O2", "-DNDEBUG", "-fno-strict-aliasing", "-I", TOP / "src")


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ASSUMPTIONS)
def test_an_assumption_holds(assumptions, name):
    assert subprocess.run([assumptions, name, "aligned"]).returncode == 0
    if platform.machine() in ("x86_64", "aarch64"):
        assert subprocess.run([assumptions, name, "unaligned"]).returncode == 0


def test_one_file_uses_the_internals_and_each_use_is_tested():
    assert [source for source in TOP.glob("src/**/*.[ch]") if INTERNAL.search(source.read_text())] == [WRAPPERS]
    wrappers = set(re.findall(r"^(bk_\w+)\(", WRAPPERS.read_text(), re.MULTILINE))
    tested = set(re.findall(r"\w+", Path(__file__).with_name("assumptions.c").read_text()))
    assert len(wrappers) > 20 and wrappers - tested == set()


def test_the_module_exports_nothing_of_the_library(library):
    def exported(path):
        return set(re.findall(r" T ([a-z]\w+)", output("nm", "-D", "--defined-only", path)))

    assert "array_container_union" in exported(library)
    assert exported(library) & exported(installed_module()) == set()


@pytest.fixture(scope="module")
def shapes():
    """One container of each shape, as a table and as the expression that keeps that shape."""
    rng = random.Random(4)
    sparse = set(rng.sample(range(3000), 512))
    fillers = [set(range(start, 60000, 2)) for start in (10000, 10001)]
    stored = {
        "one": {65535},
        "short": set(rng.sample(range(4000), 40)),
        "longest_array": set(rng.sample(range(9000), 4096)),
        "bitset": set(rng.sample(range(9000), 4097)),
        "short_run": set(range(4000)),
        "long_runs": set(range(5, 7000)) | set(range(65000, 65536)),
        "many_runs": {member for member in range(10000) if member % 5},
        "whole": set(range(65536)),
        "first": sparse | fillers[0],
        "second": sparse | fillers[1],
    }
    with database() as db:
        columns = ", ".join(
            f"rb_runoptimize('{NARROW.literal(members)}') AS {name}" for name, members in stored.items()
        )
        db.execute(f"CREATE TABLE shapes AS SELECT {columns}")
        # The intersection of two bitsets stays a bitset, here of 512 members.
        operands = {name: members for name, members in stored.items() if name not in ("first", "second")}
        yield db, operands | {"(first & second)": sparse}


@pytest.mark.parametrize("symbol", OPERATIONS)
def test_every_pair_of_container_shapes(shapes, symbol):
    db, operands = shapes
    for (a, left), (b, right) in itertools.product(operands.items(), repeat=2):
        flat, count = db.row(f"SELECT ({a} {symbol} {b})::bytea, #({a} {symbol} {b}) FROM shapes")
        expected = OPERATIONS[symbol](left, right)
        assert (members_of(NARROW, flat), count) == (expected, len(expected)), (a, b)


def test_predicates_and_shifts_of_every_shape(shapes):
    db, operands = shapes
    for a, left in operands.items():
        for b, right in operands.items():
            answers = db.row(f"SELECT {a} && {b}, {a} <@ {b}, {a} = {b}, {a} = {a}::bytea::roaringbitmap FROM shapes")
            assert answers == (not left.isdisjoint(right), left <= right, left == right, True), (a, b)
        for distance in (1, 64, 64000):
            flat = db.value(f"SELECT ({a} >> {distance})::bytea FROM shapes")
            assert members_of(NARROW, flat) == {member + distance for member in left}, a


@pytest.fixture(scope="module")
def neighbour(shapes, library):
    server_headers = output(os.environ["BITKIT_PG_CONFIG"], "--includedir-server").strip()
    module = build("neighbour", library, "-shared", "-fPIC", "-isystem", server_headers)
    shapes[0].execute(f"""
        CREATE FUNCTION neighbour_add(int, int) RETURNS bigint AS '{module}' LANGUAGE c;
        CREATE FUNCTION neighbour_set_hook() RETURNS void AS '{module}' LANGUAGE c;
        CREATE FUNCTION neighbour_allocations() RETURNS bigint AS '{module}' LANGUAGE c""")


@pytest.mark.unsanitized
@pytest.mark.usefixtures("neighbour")
@pytest.mark.parametrize("own_hook", [False, True])
@pytest.mark.parametrize("bitkit_first", [False, True])
def test_another_module_keeps_the_allocator(shapes, bitkit_first, own_hook):
    first_session, operands = shapes
    counts = [f"#(({a} {s} {b}) >> 7)" for a, s, b in itertools.product(operands, OPERATIONS, operands)]
    work = f"SELECT {', '.join(counts)} FROM shapes"
    expected = first_session.row(work)
    with first_session.another() as db:
        if bitkit_first:
            assert db.row(work) == expected
        if own_hook:
            db.execute("SELECT neighbour_set_hook()")
        allocations = 0
        for step in range(3):
            assert db.value("SELECT neighbour_add(%s, %s)", [step * 90000, (step + 1) * 90000]) == (step + 1) * 30000
            earlier, allocations = allocations, db.value("SELECT neighbour_allocations()")
            assert (allocations > earlier) == own_hook
            assert db.row(work) == expected
            assert db.value("SELECT neighbour_allocations()") == allocations
