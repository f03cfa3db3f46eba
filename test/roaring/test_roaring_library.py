"""bitkit's use of CRoaring: its kernels' preconditions, its allocator, and its version."""

import itertools
import operator
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import TOP, database, private_folder
from support.roaring_model import NARROW, members_of

# Each of these was read, and neither allocates nor assumes more than src/roaring/README.md says.
AUDITED = re.compile(
    r"""array_container_(andnot|intersect|intersection|intersection_cardinality|number_of_runs|union|write|xor)
      | array_run_container_(andnot|intersect|intersection|intersection_cardinality)
      | (array|run)_bitset_container_(intersect|intersection_cardinality) | array_container_equal_bitset
      | bitset_container_(and|or|xor|andnot)(_nocard|_justcard)?
      | bitset_container_(compute_cardinality|equals|intersect|maximum|minimum|number_of_runs|rank|select|write)
      | run_container_(andnot|cardinality|equals_array|equals_bitset|intersect|rank|select|union|write|xor)
      | run_container_intersection(_cardinality)?
      | (array_|bitset_|run_|)container_(contains|maximum|minimum|rank|get|get_index) | (interleavedB|b)inarySearch
      | container_(init_iterator|internal_validate|iterator_skip)
      | bitset_(extract_setbits_uint16|set_list) | memequals | roaring_bitmap_portable_deserialize_size""",
    re.VERBOSE,
)

OPERATIONS = {"&": operator.and_, "|": operator.or_, "#": operator.xor, "-": operator.sub}


def output(*command):
    return subprocess.check_output(command, text=True)


def installed_module():
    return Path(output("pg_config", "--pkglibdir").strip()) / "bitkit.so"


def shared_library():
    return Path(re.search(r"libroaring\S* => (\S+)", output("ldd", installed_module()))[1])


def compiler():
    """conda-forge's PostgreSQL needs the compiler that is installed beside it."""
    config = os.environ["BITKIT_PG_CONFIG"]
    folders = [output(config, "--bindir").strip(), f"{os.environ['BITKIT_DEPS']}/compiler/bin", os.environ["PATH"]]
    return shutil.which(Path(output(config, "--cc").split()[0]).name, path=os.pathsep.join(folders)) or "cc"


def fetched_headers():
    return ["-isystem", Path(os.environ["BITKIT_DEPS"]) / "libs/include"]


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


def test_only_audited_functions_are_called():
    def symbols(library, kind):
        return {line.split()[-1] for line in output("nm", "-D", kind, library).splitlines()}

    called = symbols(installed_module(), "--undefined-only") & symbols(shared_library(), "--defined-only")
    assert "array_container_union" in called
    assert {name for name in called if not AUDITED.fullmatch(name)} == set()


@pytest.fixture(scope="module")
def neighbour(shapes):
    folder = private_folder()
    folder.chmod(0o755)
    module, library = folder / "neighbour.so", shared_library()
    includes = ["-isystem", output(os.environ["BITKIT_PG_CONFIG"], "--includedir-server").strip(), *fetched_headers()]
    source = Path(__file__).with_name("neighbour.c")
    output(compiler(), "-shared", "-fPIC", *includes, source, library, f"-Wl,-rpath,{library.parent}", "-o", module)
    module.chmod(0o755)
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


@pytest.mark.slow
def test_the_build_refuses_an_untested_version(tmp_path):
    """A header that comes first in the include path reports the next release."""
    (tmp_path / "roaring").mkdir()
    (tmp_path / "roaring/roaring_version.h").write_text(
        "#pragma once\nenum { ROARING_VERSION_MAJOR = 4, ROARING_VERSION_MINOR = 8, ROARING_VERSION_REVISION = 0 };\n"
    )

    def check(*settings):
        command = ["make", "-C", TOP, "check-prerequisites", f"PG_CONFIG={os.environ['BITKIT_PG_CONFIG']}", *settings]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    newer = f"PG_CPPFLAGS=-I{tmp_path} {' '.join(map(str, fetched_headers()))}"
    refused = check(newer)
    assert refused.returncode != 0 and "ALLOW_UNTESTED_CROARING=1" in refused.stderr
    assert check(newer, "ALLOW_UNTESTED_CROARING=1").returncode == 0
    assert check().returncode == 0
