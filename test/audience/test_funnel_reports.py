"""bitkit_funnel against a model that tries every order of tied rows, and against plain SQL."""

import itertools
import random
import statistics
import uuid
from collections import defaultdict
from datetime import datetime, timedelta

import pytest
from support import has_extension, new_roles

EPOCH = datetime(2026, 3, 1)
MINUTE = timedelta(minutes=1)
COLUMNS = "label, step, event, users, rate, median_time, rb64_to_array(members)"
ID_COLUMNS = ["number", "name", "token", "bytes"]


def report(db, arguments, source="log", who="number", at="at", columns=COLUMNS):
    return db.rows(f"SELECT {columns} FROM bitkit_funnel('{source}', '{who}', '{at}', 'action', {arguments})")


def users(db, arguments, **names):
    return [count for (count,) in report(db, arguments, columns="users", **names)]


def follow(rows, steps, ordering, within, excluding):
    """The times of the chain that starts with the first of these rows, which are in one fixed order."""
    wanted, times = list(steps), []
    for minute, action, _ in rows:
        if not wanted or action in excluding or (within is not None and minute - rows[0][0] > within):
            break
        if action in (wanted if ordering == "any" else wanted[:1]):
            wanted.remove(action)
            times.append(minute)
        elif ordering == "strict" or not times:
            break
    return times


def best_chain(rows, since, until, **rules):
    instants = [list(tied) for _, tied in itertools.groupby(sorted(rows, key=lambda row: row[0]), lambda row: row[0])]
    chains = []
    for order in itertools.product(*(set(itertools.permutations(tied)) for tied in instants)):
        ordered = [row for tied in order for row in tied]
        for first, (minute, _, label) in enumerate(ordered):
            if since <= minute < until and (times := follow(ordered[first:], **rules)):
                chains.append((-len(times), times, label is None, label))
    return min(chains, default=None)


def model(people, breakdown, **rules):
    by_label = defaultdict(dict, {} if breakdown else {None: {}})
    for who, rows in people.items():
        if chain := best_chain(rows, **rules):
            by_label[chain[3] if breakdown else None][who] = chain[1]
    result = []
    for label in sorted(by_label, key=lambda label: (label is None, label)):
        for step, event in enumerate(rules["steps"]):
            waits = {who: times[step] - times[0] for who, times in by_label[label].items() if len(times) > step}
            rate = len(waits) / len(by_label[label]) if by_label[label] else None
            median = statistics.median(waits.values()) * MINUTE if waits else None
            name = None if rules["ordering"] == "any" else event
            result.append((label, step + 1, name, len(waits), rate, median, sorted(waits)))
    return result


def load(db, people):
    rows = [(who, *row) for who, rows in people.items() for row in rows]
    random.Random(1).shuffle(rows)
    db.execute("CREATE TABLE log (number int, name text, token uuid, bytes bytea, at timestamp, action text, os text)")
    with db.cursor().copy("COPY log FROM STDIN") as copy:
        for who, minute, action, label in rows:
            name = "n" * (who % 23) + str(who)
            copy.write_row((who, name, uuid.UUID(int=who), name.encode(), EPOCH + minute * MINUTE, action, label))
    db.execute("ANALYZE log")


def drawn_people(draw, count, most_rows):
    return {
        who: [
            (draw.randrange(7), draw.choice([*"aaabbccx", None]), draw.choice(["p", "q", "r", None]))
            for _ in range(draw.randint(1, most_rows))
        ]
        for who in range(1, count + 1)
    }


@pytest.mark.parametrize("ordering", ["ordered", "strict", "any"])
def test_drawn_reports(db, ordering):
    draw = random.Random(ordering)
    people = drawn_people(draw, 250, 8)
    load(db, people)
    for _ in range(16):
        steps = draw.choices("abc", k=draw.randint(1, 4))
        excluding = draw.choice([[], ["x"], sorted(set("abcx") - set(steps))])
        within, breakdown = draw.choice([None, 0, 1, 3]), draw.choice([True, False])
        since, until = draw.choice([(0, 9), (2, 9), (0, 3), (1, 2), (8, 9)])
        arguments = f"""ARRAY{steps}, ordering => '{ordering}', excluding => ARRAY{excluding}::text[],
            within => {"NULL" if within is None else f"'{within} min'"}, breakdown => {"'os'" if breakdown else "NULL"},
            since => '{EPOCH + since * MINUTE}', until => '{EPOCH + until * MINUTE}'"""
        rules = {"steps": steps, "ordering": ordering, "within": within, "excluding": excluding}
        expected = model(people, breakdown, since=since, until=until, **rules)
        db.execute(f"SET bitkit.enable_batch_scan = {draw.random() < 0.7}")
        assert report(db, arguments) == expected, arguments
        assert report(db, arguments, who=draw.choice(ID_COLUMNS[1:])) == [(*row[:-1], None) for row in expected]


def test_spilling_changes_nothing(db):
    """The ids need two levels of partitions, and one person has more events than fit."""
    db.execute("""
        CREATE TABLE log AS
        SELECT number, repeat('n', number % 23) || number AS name, md5(number::text)::uuid AS token,
               timestamp '2026-03-01' + hashint4(n) % 50 * interval '1 min' AS at,
               (ARRAY['a', 'b', 'c', 'x'])[1 + abs(hashint4(-n) % 4)] AS action, n % 3 AS os
        FROM generate_series(1, 200000) n, LATERAL (SELECT CASE WHEN n % 20 = 0 THEN 0 ELSE n % 70001 END) s(number)""")
    arguments = "'{a,b,c}', '1 hour', breakdown => 'os', excluding => '{x}'"
    columns = "label, users, median_time"
    db.execute("SET work_mem = '64MB'")
    expected = report(db, arguments, columns=columns)
    assert all(count > 0 for _, count, _ in expected)
    db.execute("SET work_mem = '64kB'")
    for who in ID_COLUMNS[:3]:
        assert report(db, arguments, who=who, columns=columns) == expected
    db.execute("SET temp_file_limit = '100kB'")
    assert db.error("SELECT bitkit_funnel('log', 'token', 'at', 'action', '{a,b}')").sqlstate == "53400"
    assert db.value("SELECT count(*) FROM pg_ls_tmpdir() WHERE name ~ ('tmp' || pg_backend_pid() || '[.]')") == 0


def test_it_uses_the_batch_scan(db):
    load(db, drawn_people(random.Random(2), 500, 5))
    plans = []
    db.add_notice_handler(lambda notice: plans.append(notice.message_primary))
    db.execute("""LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_level = notice;
                  SET auto_explain.log_nested_statements = on""")
    for who in ID_COLUMNS:
        plans.clear()
        report(db, "'{a,b}', breakdown => 'os', since => '2026-03-01'", who=who)
        assert "Bitkit Batch Scan" in plans[0]


def test_summaries_of_different_people_add_up(db):
    """What Citus does with the shards of a table. One step of kind 2 has no durations, and uuids no members."""
    load(db, drawn_people(random.Random(3), 50, 5))
    call = "bitkit_funnel_%s(token, at, 2, '', '{0,-1,-1,0,0,2}')"
    whole, shard = db.row(f"SELECT {call % 'agg'}, {call % 'shard_agg'} FROM log")
    assert whole == shard
    assert db.value("SELECT bitkit_funnel_combine(%s, %s)", [whole, shard]) == whole + shard
    for arguments, sqlstate in [("'x'::bytea", "0A000"), ("NULL::bytea", "0A000")]:
        assert db.error(f"SELECT bitkit_funnel_trans({arguments}, 1, now(), 2, '', '{{}}')").sqlstate == sqlstate
    for rules in ["NULL", "'{}'", "'{3,0,0,0,0,2}'", "'{0,0,0,0,0,64}'", "'{0,0,0,0,0,NULL}'"]:
        assert db.error(f"SELECT bitkit_funnel_agg(token, at, 2, '', {rules}) FROM log").sqlstate == "22023"


@pytest.mark.parametrize(("who", "key_type"), list(zip(ID_COLUMNS, ["bigint", "text", "uuid", "bytea"], strict=True)))
def test_a_dictionary_numbers_the_members(db, who, key_type):
    load(db, drawn_people(random.Random(4), 3000, 4))
    db.execute(f"""SELECT rb_dictionary_create('people', '{key_type}');
                   SELECT rb_id('people', {who}) FROM log WHERE number % 10 <> 0""")
    numbers = dict(db.rows(f"SELECT number, id FROM log JOIN people ON key = {who}"))
    arguments = "'{a,b}', breakdown => 'os'"
    expected = [(*row[:-1], sorted(numbers[n] for n in row[-1] if n in numbers)) for row in report(db, arguments)]
    db.execute("SET work_mem = '64kB'; SET default_transaction_read_only = on")
    assert report(db, f"{arguments}, dictionary => 'people'", who=who) == expected
    other = "token" if who != "token" else "name"
    wrong = f"SELECT bitkit_funnel('log', '{other}', 'at', 'action', '{{a}}', dictionary => 'people')"
    assert db.error(wrong).sqlstate == "42804"


def test_kinds_of_time(db):
    """Berlin's week from 20 October has 169 hours."""
    db.execute("""SET timezone = 'Europe/Berlin'; SET datestyle = 'SQL, DMY';
        CREATE TABLE log AS SELECT 1 AS number, day, day::timestamp AS local, day::timestamptz AS at, action
        FROM (VALUES (date '2026-10-20', 'a'), ('2026-10-27', 'b'), ('infinity', 'b'), ('-infinity', 'a'), (NULL, 'a'))
             v(day, action)""")
    assert [users(db, "'{a,b}', '7 days'", at=at) for at in ("day", "local", "at")] == [[1, 1], [1, 1], [1, 0]]
    for at in ("day", "local", "at"):
        assert users(db, "'{a,b}', '8 days', since => '2026-10-20', until => '2026-10-20 00:01'", at=at) == [1, 1]
        assert users(db, "'{a,b}', until => '2026-10-20'", at=at) == [0, 0]
        assert users(db, "'{a,b}', since => '2026-10-20 00:01'", at=at) == [0, 0]
        assert users(db, "'{a,b}', '200000000 days', since => '-infinity', until => '9999-01-01'", at=at) == [1, 1]


def test_names_and_values_stay_text(db):
    db.execute("""CREATE TYPE kind AS ENUM ('it''s', 'b\\'); CREATE DOMAIN known AS kind;
        CREATE TABLE "My Log" ("Who?" smallint, "order" date, e known, n int, c char(5), tenant int);
        INSERT INTO "My Log" VALUES (-1, '2026-01-01', 'it''s', 1, 'a', 1), (-1, '2026-01-02', 'b\\', 1, 'b', 1),
                                    (2, '2026-01-01', 'it''s', 1, 'a', 2)""")
    query = """SELECT array_agg(rb64_to_array(members)::text) FROM bitkit_funnel('"My Log"', 'Who?', ' ORDER ', %s, %s,
               keys => %s, ordering => ' Ordered')"""
    for event, steps in [("e", ["it's", "b\\"]), ("n", ["1", " 01"]), ("c", ["a ", "b"])]:
        assert db.value(query, [event, steps, None]) == ["{2,-1}", "{-1}"]
        assert db.value(query, [event, steps, '{"tenant": 2}']) == ["{2}", "{}"]


def test_toasted_ids_and_labels(db):
    db.execute("""CREATE TABLE log AS
        SELECT repeat('x', 9000) || n / 2 AS name, now() + n * interval '1 s' AS at, n % 2 AS action,
               repeat('y', 9000) || n % 4 AS os FROM generate_series(0, 399) n""")
    db.execute("SET work_mem = '64kB'")
    rows = report(db, "'{0,1}', breakdown => 'os'", who="name", columns="right(label, 2), length(label), users")
    assert rows == [("y0", 9001, 100)] * 2 + [("y2", 9001, 100)] * 2


def test_32_steps_of_one_instant(db):
    db.execute("""CREATE TABLE log AS SELECT number, now() AS at, 'a' AS action
                  FROM generate_series(1, 40) number, generate_series(1, number)""")
    for ordering in ("ordered", "strict", "any"):
        assert users(db, f"array_fill('a'::text, '{{32}}'), ordering => '{ordering}'") == list(range(40, 8, -1))


def test_the_caller_s_rights(db):
    load(db, {1: [(0, "a", "p")], 2: [(0, "a", "q")]})
    query = "SELECT users FROM bitkit_funnel('log', 'number', 'at', 'action', '{a}'%s)"
    with new_roles(db, 1) as (reader,):
        db.execute(f"SELECT rb_dictionary_create('people', 'bigint'); SET ROLE {reader}")
        assert db.error(query % "").sqlstate == "42501"
        db.execute(f"""RESET ROLE; GRANT SELECT (number, at, action) ON log TO {reader};
            ALTER TABLE log ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON log USING (os = 'p'); SET ROLE {reader}""")
        assert db.value(query % "") == 1
        assert db.error(query % ", breakdown => 'os'").sqlstate == "42501"
        assert db.error(query % ", dictionary => 'people'").sqlstate == "42501"
        db.execute("RESET ROLE")


@pytest.mark.skipif(not has_extension("citext"), reason="needs citext")
def test_citext(db):
    db.execute("""CREATE EXTENSION citext;
        CREATE TABLE log AS SELECT 1 AS number, 'A'::citext AS name, now() AS at,
                                   unnest('{View,VIEW}'::citext[]) action""")
    assert users(db, "'{view,vieW,view}'") == [1, 1, 0]
    assert db.error("SELECT bitkit_funnel('log', 'name', 'at', 'action', '{a}')").sqlstate == "42804"


@pytest.mark.parametrize(
    ("arguments", "sqlstate"),
    [
        ("'n; SELECT 1', 't', 'e', '{a}'", "42703"),
        ("'ctid', 't', 'e', '{a}'", "42703"),
        ("'n', 't', 'e', '{a}', breakdown => 'lower(e)'", "42703"),
        ("'n', 't', 'e', '{a}', keys => '{\"tennant\": 1}'", "42703"),
        ("'t', 't', 'e', '{a}'", "42804"),
        ("'n', 'n', 'e', '{a}'", "42804"),
        ("'n', 't', 'j', '{1}'", "42804"),
        ("'n', 't', 'n', '{a}'", "22P02"),
        ("NULL, 't', 'e', '{a}'", "22004"),
        ("'n', 't', 'e', '{a,NULL}'", "22004"),
        ("'n', 't', 'e', '{}'", "22023"),
        ("'n', 't', 'e', array_fill('a'::text, '{33}')", "54000"),
        ("'n', 't', 'e', '{a}', '1 month'", "22023"),
        ("'n', 't', 'e', '{a}', '-1 s'", "22023"),
        ("'n', 't', 'e', '{a}', ordering => 'loose'", "22023"),
        ("'n', 't', 'e', '{a,b}', excluding => '{b}'", "22023"),
        ("'n', 't', 'e', '{a}', dictionary => 'bad'", "42809"),
    ],
)
def test_bad_arguments(shared_db, arguments, sqlstate):
    shared_db.execute("CREATE TABLE IF NOT EXISTS bad (n int, t date, e text, j json)")
    assert shared_db.error(f"SELECT bitkit_funnel('bad', {arguments})").sqlstate == sqlstate


@pytest.mark.parametrize("hours", [1, 24, 240])
def test_taobao_against_plain_sql(db, real_data, hours):
    db.execute("""CREATE TABLE raw (number int, item int, category int, action text, seconds bigint);
                  CREATE VIEW log AS SELECT *, to_timestamp(seconds) AS at FROM raw""")
    with db.cursor().copy("COPY raw FROM STDIN (FORMAT csv)") as copy:
        copy.write((real_data / "taobao-sample.csv").read_bytes())
    later = f"""(SELECT min(at) FROM events e WHERE e.number = v.number AND action = '%s'
                 AND e.at >= %s AND e.at <= v.at + interval '{hours} h')"""
    db.execute("CREATE TABLE events AS TABLE log; CREATE INDEX ON events (number, action, at); ANALYZE events")
    expected = db.rows(f"""
        WITH best AS (
            SELECT DISTINCT ON (number) number, ARRAY[v.at, cart, buy] AS times
            FROM events v, LATERAL {later % ("cart", "v.at")} c(cart), LATERAL {later % ("buy", "cart")} b(buy)
            WHERE action = 'pv' ORDER BY number, buy IS NULL, cart IS NULL, v.at)
        SELECT count(*), percentile_cont(0.5) WITHIN GROUP (ORDER BY at - times[1]), array_agg(number ORDER BY number)
        FROM best, unnest(times) WITH ORDINALITY t(at, step) WHERE at IS NOT NULL GROUP BY step ORDER BY step""")
    assert expected[0][0] == 112
    columns = "users, median_time, rb64_to_array(members)"
    assert report(db, f"'{{pv,cart,buy}}', '{hours} h'", columns=columns) == expected
