"""Drawn queries give the same answers on every set type as plain SQL gives on arrays.

BITKIT_SEEDS sets how many queries of each shape are drawn for each type.
"""

import os

import dialects
import pytest
import shapes
from drawing import difference
from support.releases import release
from support.samples import INTERNAL_TYPES

QUICK_SEEDS = 2
SEEDS = int(os.environ.get("BITKIT_SEEDS", 10))

CASES = [
    pytest.param(subject, shape, id=f"{subject.name}-{shape.__name__}")
    for subject in dialects.EVERY
    for shape in shapes.shapes_for(subject)
]


def first_difference(db, subject, shape, seeds):
    return next(filter(None, (difference(db, subject, shape, seed) for seed in seeds)), None)


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(QUICK_SEEDS), id="few"),
        pytest.param(range(QUICK_SEEDS, SEEDS), id="more", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize(("subject", "shape"), CASES)
def test_the_answers_agree(shared_db, subject, shape, seeds):
    if found := first_difference(shared_db, subject, shape, seeds):
        pytest.fail(found, pytrace=False)


def test_every_type_is_drawn(db):
    stored = db.rows(
        """SELECT typname FROM pg_type t JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (t.tableoid, t.oid, 'e')
           WHERE typtype = 'b' AND typelem = 0 AND typlen = -1 AND typname !~ %s""",
        [INTERNAL_TYPES],
    )
    assert {name for (name,) in stored} == {subject.type for subject in dialects.EVERY}


@pytest.mark.slow
@pytest.mark.postgres(since=15, before=16)
def test_it_finds_the_faults_of_release_1_0():
    narrow, _, bitset, hll, *_ = dialects.RELEASED
    faults = {
        "a result changed in place, and stored": (bitset, shapes.constraints),
        "a parameter changed in place": (hll, shapes.prepared_statements),
        "rows out of order from the index rewrite": (narrow, shapes.index_orders),
        "an integer that is not sign-extended": (narrow, shapes.hashed_keys),
        "a crash in the index rewrite": (narrow, shapes.audiences_that_depend_on_the_row),
    }
    with release("1.0") as cluster, cluster.connect() as db:
        db.execute("CREATE EXTENSION bitkit")
        assert first_difference(db, bitset, shapes.expressions, range(10)) is None
        assert [fault for fault, case in faults.items() if not first_difference(db, *case, range(10))] == []
        assert db.closed
