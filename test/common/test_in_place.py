"""A value is changed in place only while it is a PL/pgSQL variable, and never by a call that fails."""

import pytest

# For each type: an empty value, a value `{}` with `{}` added, the same from rows, and a call that fails.
TYPES = {
    "bitset": ("'{}'::bitset", "({} | ({})::bigint)", "bitset_agg(g)", "v | 4194303960"),
    "hll": ("hll_create(8)", "hll_insert({}, ({})::bigint)", "hll_agg(g, 8)", "hll_insert(v, 'text')"),
}


@pytest.fixture(scope="module", params=TYPES)
def kind(request, shared_db):
    """Defines up_to(n), which is built in a loop, and plain_up_to(n), which is not."""
    name = request.param
    empty, add, aggregate, failing = TYPES[name]
    shared_db.execute(f"""
        CREATE SCHEMA {name}_case; SET search_path = {name}_case, public;
        CREATE FUNCTION plain_up_to(n int) RETURNS {name} LANGUAGE sql
            RETURN (SELECT {aggregate} FROM generate_series(1, n) g);
        CREATE FUNCTION up_to(n int) RETURNS {name} LANGUAGE plpgsql AS $$
            DECLARE v {name} := {empty};
            BEGIN FOR i IN 1..n LOOP v := {add.format("v", "i")}; END LOOP; RETURN v; END $$;
        CREATE FUNCTION with_member(v {name}, i int) RETURNS {name} LANGUAGE plpgsql AS $$
            BEGIN v := {add.format("v", "i")}; RETURN v; END $$;
        CREATE FUNCTION count_with(total float8, v {name}) RETURNS float8 LANGUAGE plpgsql AS $$
            BEGIN total := total + (#v); v := {add.format("v", "1000 + total")}; RETURN total; END $$;
        CREATE AGGREGATE total({name}) (SFUNC = count_with, STYPE = float8, INITCOND = '0')""")
    return name, add, failing


def test_a_loop_builds_the_same_value(shared_db, kind):
    assert shared_db.value("SELECT bool_and(up_to(n) = plain_up_to(n)) FROM unnest('{1,2,24,25,700}'::int[]) n")


@pytest.mark.parametrize("value", ["up_to(g)", "with_member(up_to(g), 1)"])
def test_a_returned_variable_is_not_changed_by_those_who_share_it(shared_db, kind, value):
    query = "SELECT g % 2, total({}) FROM generate_series(1, 9) g GROUP BY ROLLUP (1) ORDER BY 1"
    assert shared_db.rows(query.format(value)) == [(0, 20), (1, 25), (None, 45)]


def test_a_returned_variable_as_a_parameter(shared_db, kind):
    name, add, _ = kind
    shared_db.execute(f"""
        SET plan_cache_mode = force_generic_plan; DEALLOCATE ALL;
        PREPARE each_row({name}) AS SELECT #with_member($1, g) FROM generate_series(11, 13) g;
        PREPARE lone({name}) AS SELECT ARRAY[#{add.format("$1", 11)}, #{add.format("$1", 12)}]""")
    assert shared_db.rows("EXECUTE each_row(up_to(5))") == [(6,)] * 3
    assert shared_db.value("EXECUTE lone(up_to(5))") == [6, 6]


def test_copies_and_failures_leave_a_variable_alone(shared_db, kind):
    name, add, failing = kind
    shared_db.execute(f"""
        DO $$
        DECLARE v {name} := up_to(3); w {name}; r record;
        BEGIN
            v := {add.format("v", 4)};
            w := v;
            v := {add.format(add.format("v", 5), 6)};
            ASSERT w = plain_up_to(4);
            w := {add.format("v", 7)};
            w := with_member(v, 7);
            ASSERT v = plain_up_to(6) AND w = plain_up_to(7);
            BEGIN
                v := {add.format("v", 7)};
                v := {failing};
                ASSERT false;
            EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
                ASSERT v = plain_up_to(7);
            END;
            FOR r IN SELECT g, #v AS before FROM generate_series(8, 200) g LOOP
                v := {add.format("v", "r.g")};
                ASSERT r.before = 7;
            END LOOP;
            COMMIT;
            v := {add.format("v", 201)};
            ASSERT v = plain_up_to(201);
        END $$""")


def test_a_bitset_as_both_operands(shared_db):
    shared_db.execute("""
        DO $$
        DECLARE v bitset := '{1}';
        BEGIN
            v := v | 2;
            v := v | (bitset_max(v) + 70000);
            v := v | v;
            v := v # '{2,900000}';
            v := '{1,70002,900000,5}' & v;
            v := bitset_flip(v, 0, 3) - 900000::bigint;
            v := '{0,2,9,70002}' - v;
            ASSERT v = '{9}';
            v := v # v;
            ASSERT v = '{}';
        END $$""")


@pytest.mark.postgres(since=18)
@pytest.mark.parametrize("handler", ["", "EXCEPTION WHEN division_by_zero THEN"])
def test_a_loop_does_not_copy_its_variable(shared_db, handler):
    """A copy would have memory of its own, without the spare room that growing in place leaves."""
    shared_db.execute(f"""
        DO $$
        DECLARE v bitset := '{{8000000}}';
        BEGIN
            v := v | 1;
            BEGIN
                v := v | 8100000;
                v := v | 2;
            {handler} END;
            ASSERT (SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'bitkit value') > 1200000;
            ASSERT v = '{{1,2,8000000,8100000}}';
        END $$""")


@pytest.mark.parametrize(("kind", "step"), [("roaringbitmap", 100003), ("roaringbitmap64", 10**12 + 39)])
def test_a_bitmap_that_is_tested_between_changes(shared_db, kind, step):
    shared_db.execute(f"""
        DO $$
        DECLARE v {kind} := '{{}}'; held boolean[] := array_fill(false, ARRAY[3000]); n int;
        BEGIN
            PERFORM setseed(0.5);
            FOR i IN 1..9000 LOOP
                n := 1 + floor(random() * 3000);
                ASSERT (v @> n * {step}::bigint) = held[n];
                IF held[n] THEN v := v - n * {step}::bigint; ELSE v := v | n * {step}::bigint; END IF;
                held[n] := NOT held[n];
            END LOOP;
            ASSERT v = (SELECT rb64_agg(g * {step}::bigint)::{kind} FROM generate_series(1, 3000) g WHERE held[g]);
        END $$""")
