"""A distributed table, a local twin that gives the right answers, and questions about shards."""

import re

COLUMNS = "n bigint, tenant int, day int, tag text, id int, name text, cents bigint"
QUERY = """
    SELECT tenant, day, tag, rb_agg(id) AS users, count(DISTINCT id) AS people, count(DISTINCT name) AS names,
           count(*) AS events, sum(cents) AS cents
    FROM events GROUP BY 1, 2, 3"""


def rows(count, seed=0):
    def draw(salt, below):
        return f"abs(mod(hashint8extended(g, {seed * 8 + salt}), {below}))::int"

    return f"""
        SELECT {seed} * 1000000::int8 + g, {draw(0, 8)}, {draw(1, 6)}, nullif('t' || {draw(2, 3)}, 't2'),
               {draw(3, 300)} * 503 - 9054, nullif('k' || {draw(4, 21)}, 'k0'), nullif({draw(5, 9)} - 3, 5)
        FROM generate_series(1, {count}) g"""


def on_both(db, statement):
    with db.transaction():
        db.execute(statement)
        db.execute(statement.replace("events", "twin"))


def create_events(db, by="tenant", count=3000, partitioned=False):
    """Without `by` it is a reference table."""
    db.execute(f"CREATE TABLE twin ({COLUMNS})")
    db.execute(f"""CREATE TABLE events ({COLUMNS}, PRIMARY KEY (n, {by or "tenant"}, day))
                   {"PARTITION BY RANGE (day)" if partitioned else ""}""")
    if partitioned:
        db.execute("CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (3)")
        db.execute("CREATE TABLE late PARTITION OF events FOR VALUES FROM (3) TO (6)")
    db.execute(
        f"SELECT create_distributed_table('events', '{by}')" if by else "SELECT create_reference_table('events')"
    )
    on_both(db, f"INSERT INTO events {rows(count)}")


def create(db, query=QUERY, name="live", fill=True):
    db.execute("SELECT bitkit_rollup_create(%s, %s, fill => %s)", [name, query, fill])


def assert_same(db, query, truth=None):
    truth = (truth or query).replace("FROM events", "FROM twin")
    assert sorted(db.rows(query), key=repr) == sorted(db.rows(truth), key=repr), query


def problem(db, name="live"):
    return db.value("SELECT problem FROM bitkit_rollups WHERE name = %s::regclass", [name])


def assert_live(db, query=QUERY, name="live"):
    assert_same(db, f"TABLE {name}", query)
    assert problem(db, name) is None


def shards(db):
    """From each shard's id to its node's port."""
    return dict(db.rows("SELECT shardid, nodeport FROM citus_shards WHERE table_name = 'events'::regclass"))


def shards_named(text):
    return {int(number) for number in re.findall(r"\b\d{6}\b", text)}


def move(db, shard, port, mode="block_writes"):
    db.execute(
        "SELECT citus_move_shard_placement(%s, '127.0.0.1', %s::int, '127.0.0.1', %s::int, %s)",
        [shard, shards(db)[shard], port, mode],
    )


def other_port(citus, port):
    return next(worker.info.port for worker in citus.workers if worker.info.port != port)


def count_on_nodes(citus, query):
    return sum(node.value(query) for node in [citus.db, *citus.workers])


def shard_rollups(citus):
    return count_on_nodes(citus, r"SELECT count(*) FROM pg_views WHERE viewname LIKE 'bitkit\_shard\_%'")


def leftovers(citus):
    """How many relations, triggers and orders of rollups there are on all the nodes."""
    return count_on_nodes(
        citus,
        r"""SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^(bitkit_shard_|live)')
                 + (SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'bitkit\_%')
                 + (SELECT count(*) FROM pg_statistic_ext WHERE stxname LIKE 'bitkit\_order%')""",
    )


def worker_plans(db, query):
    db.execute("SET citus.explain_all_tasks = on")
    return re.split(r"->  Task\n", db.plan(query, "ANALYZE, VERBOSE, COSTS OFF"))[1:]


def uses_rollups(db, query):
    plans = worker_plans(db, query)
    return bool(plans) and all("Rollup: bitkit_shard_" in plan and "From Table" not in plan for plan in plans)
