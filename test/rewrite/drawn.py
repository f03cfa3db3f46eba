"""Drawn tables, rollups, queries and writes. The times span the change of the clocks in Paris and in New York."""

ZONES = ["UTC", "Europe/Paris", "America/New_York", "Asia/Kolkata"]
KEYS = ["site", "action", "country", "paid"]
IDS = ["small", "large", "visitor", "login", "code"]
ROWS = 12000


def new_rows(first, count, time_type):
    return f"""
        SELECT (CASE WHEN g % 211 > 0 THEN timestamptz '2026-03-01 00:00+00' + (g % {ROWS}) * interval '300 s' END
                )::{time_type}, nullif(g % 3, 2), (ARRAY['view', 'click', 'buy', NULL])[1 + (hashint4(-g) & 3)],
               'c' || n % 2, g % 5 = 0, n, n * 3000000000, md5(n::text)::uuid, 'u' || n, 'k' || n,
               nullif(g % 50, 0) - 9, round(nullif(g % 7, 0) / 3.0, g % 3), g
        FROM generate_series({first}, {first + count - 1}) g,
             LATERAL (SELECT CASE WHEN g % 97 > 0 THEN (hashint4(g) & 1048575) % 2500 - 100 END AS n) u"""


class World:
    def __init__(self, random, time_type=None, is_partitioned=None):
        self.random = random
        self.time_type = time_type or random.choice(["timestamptz", "timestamptz", "timestamp", "date"])
        self.is_partitioned = random.random() < 0.4 if is_partitioned is None else is_partitioned
        self.zone = random.choice(ZONES[:3])
        self.ids = random.sample(IDS, 2)
        self.keys = random.sample(KEYS, 2)

    def create(self, db):
        db.execute(
            f"""SET timezone = '{self.zone}';
                CREATE TABLE events (at {self.time_type}, site int, action text, country char(3), paid bool, small int,
                    large bigint, visitor uuid, login varchar(20), code char(8),
                    cents int, price numeric, n int NOT NULL) {"PARTITION BY RANGE (at)" * self.is_partitioned}"""
        )
        if self.is_partitioned:
            db.execute("CREATE TABLE early PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2026-03-20 07:00')")
            db.execute("CREATE TABLE late PARTITION OF events DEFAULT")
        db.execute(
            f"""INSERT INTO events {new_rows(0, ROWS, self.time_type)}; CREATE INDEX ON events (at);
                CREATE TABLE people AS SELECT DISTINCT small, large, visitor, login::text, code,
                    nullif('p' || abs(small) % 3, 'p0') AS plan FROM events WHERE small % 10 <> 0 OR small IS NULL;
                INSERT INTO people SELECT small, large, visitor, login, code, 'p9' FROM people WHERE small % 7 = 0;
                INSERT INTO people VALUES (99999, 99999, md5('x')::uuid, 'x', 'x', 'p8');
                CREATE TABLE labels (site bigint, action text, country char(3), paid bool, label text, weight int);
                INSERT INTO labels VALUES (0, 'buy', 'c0', true, 'a', 2), (0, 'view', 'c0', NULL, 'b', 3),
                    (NULL, NULL, NULL, NULL, 'c', 4), (7, 'none', 'c7', true, NULL, 5);
                CREATE VIEW seen AS SELECT * FROM events; SELECT bitkit_accelerate('events'); ANALYZE"""
        )
        db.execute("SELECT bitkit_rollup_create('wide', %s)", [self.rollup_query(self.keys)])
        db.execute("SELECT bitkit_rollup_create('narrow', %s)", [self.rollup_query(self.keys[:1], has_where=True)])

    def rollup_query(self, keys, has_where=False):
        local = f"at AT TIME ZONE '{self.zone}'" if self.time_type == "timestamptz" else "at"
        buckets = [f"({local})::date", f"date_trunc('day', {local})", f"date_bin('12 hours', {local}, '2000-01-01')"]
        if self.time_type == "date":
            buckets = ["at", "date_trunc('week', at::timestamp)"]
        if self.time_type == "timestamptz":
            buckets.append(f"date_trunc('day', at, '{self.zone}')")
        columns = self.random.sample([*keys, self.random.choice(buckets)], len(keys) + 1)
        measures = [f"count(DISTINCT {id})" for id in self.ids]
        measures += ["sum(cents)", "avg(price)", "rb_agg(small)", "count(*) FILTER (WHERE cents > 9)"]
        measures += [] if has_where else ["bsi_sum_agg(small, cents)", "count(price)"]
        listed = ", ".join(f"{column} AS c{i}" for i, column in enumerate(columns + measures))
        places = ", ".join(str(i + 1) for i in range(len(columns)))
        return f"SELECT {listed} FROM events {'WHERE cents > 0' * has_where} GROUP BY {places}"

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, draw, most, least=0):
        return [draw() for _ in range(self.random.randint(least, most))]

    def key(self):
        return self.pick(*self.keys * 12, *KEYS)

    def id(self):
        return self.pick(*self.ids * 12, *IDS)

    def bucket(self, t="e.at"):
        zone = self.pick(self.zone, self.zone, self.zone, *ZONES)
        unit = self.pick("day", "day", "week", "month", "year", "hour")
        local = f"{t} AT TIME ZONE '{zone}'" if self.time_type == "timestamptz" else f"{t}::timestamp"
        return self.pick(
            f"{t}::date",
            f"date_trunc('{unit}', {t})",
            f"date_trunc('{unit}', {local})::date",
            f"to_char(date_trunc('{unit}', {local}), 'YYYY-MM-DD HH24:00:00')",
            f"date_trunc('week', {t} + interval '1 day') - interval '1 day'",
            f"floor(extract(epoch FROM {t}) / 604800) * 604800",
            f"extract({self.pick('dow', 'month', 'week', 'hour')} FROM {local})",
            f"({t} >= {self.time()})",
            f"coalesce(date_trunc('month', {t})::date, '2026-03-01')",
        )

    def time(self):
        day = self.pick("03-02", "03-08", "03-09", "03-15", "03-20", "03-29", "03-30", "04-05", "05-01")
        clock = self.pick("", "", " 07:13:09", " 23:59:59.999", " 02:30", " 12:00")
        return f"'2026-{day}{clock}'{self.pick('', '', '', '::date', '::timestamp', '::timestamptz')}"

    def key_test(self, t="e"):
        key = self.key()
        value = {"site": self.pick("0", "1"), "action": self.pick("'buy'", "'click'"), "country": "'c1'"}.get(
            key, "true"
        )
        tests = ["{} = {}"] * 3 + ["{} <> {}", "{} IS DISTINCT FROM {}", "{} IN ({}, NULL)", "{} >= {}", "{} IS NULL"]
        return self.pick(*tests, "{} = (SELECT {})" if key != "country" else "{} = {}").format(f"{t}.{key}", value)

    def test(self, t="e"):
        first, last = sorted([self.time(), self.time()])
        return self.pick(
            *[self.key_test(t)] * 5,
            f"{t}.at >= {first}",
            f"{t}.at < {last}",
            f"{t}.at BETWEEN {first} AND {last}",
            f"{t}.at > {first} AND {t}.at <= {last}",
            f"({t}.at < {first} OR {self.key_test(t)})",
            f"{t}.at IS NOT NULL",
            f"{t}.at::date <> '2026-03-29'",
            f"{t}.cents > 0",
            f"{t}.{self.ids[0]} IS NOT NULL",
        )

    def where(self, t="e", *more):
        return f"WHERE {' AND '.join([*self.some(lambda: self.test(t), 2), *more] or ['true'])}"

    def distinct(self, id):
        value = self.pick(*[f"e.{id}"] * 3, f"CASE WHEN {self.key_test()} THEN e.{id} END")
        return f"count(DISTINCT {value})" + self.pick("", "", f" FILTER (WHERE {self.test()})")

    def aggregate(self):
        call = self.pick(
            "count(*)",
            f"count({self.pick('e.cents', 'e.price', 'e.n', 'e.' + self.id(), 'e.' + self.key())})",
            f"{self.pick('sum', 'avg')}({self.pick('e.cents', 'e.price', 'e.cents::bigint', '2', '1.50')})",
            f"sum(CASE WHEN {self.key_test()} THEN {self.pick('1', 'e.cents')} ELSE {self.pick('0', 'NULL')} END)",
            f"avg(CASE e.action WHEN 'buy' THEN e.price WHEN 'view' THEN {self.pick('0.5', 'NULL')} END)",
            f"count(DISTINCT {self.pick('e.' + self.key(), 'e.at::date')})",
            f"{self.pick('min', 'max')}(e.at::date)",
            f"bool_or({self.key_test()})",
            "count(CASE WHEN e.cents > 9 THEN 1 END)",
        )
        if self.random.random() < 0.15:
            builder = self.pick("rb_agg(e.small)", "rb_build_agg(e.small)", "bsi_sum_agg(e.small, e.cents)")
            call = builder + self.pick("", f" FILTER (WHERE {self.key_test()})")
            return f"rb_to_array({call})" if builder.startswith("rb") else f"({call})::text"
        return self.pick(self.distinct(self.id()), call, call, f"{call} FILTER (WHERE {self.test()})")

    def group_keys(self):
        return self.some(lambda: self.pick(f"e.{self.key()}", self.bucket(), f"e.{self.key()} IS NULL"), 2)

    def grouped(self, keys, aggregates, rest):
        groups = f"GROUP BY {', '.join(str(i + 1) for i in range(len(keys)))}" if keys else ""
        having = self.pick("", "", "", f"HAVING {aggregates[0]} IS NOT NULL")
        return f"SELECT {', '.join(keys + aggregates)} FROM {self.pick('events', 'seen')} e {rest} {groups} {having}"

    def plain_query(self):
        return self.grouped(self.group_keys(), self.some(self.aggregate, 3, 1), self.where())

    def distinct_query(self):
        keys = self.group_keys() + self.pick([], [f"e.{self.id()}"])
        return f"SELECT DISTINCT {', '.join(keys or ['e.' + self.key()])} FROM events e {self.where()}"

    def member_test(self, id):
        table, where = self.pick(*[("events", self.where("b"))] * 2, ("people", "WHERE b.plan <> 'p1'"))
        return self.pick(
            f"e.{id} IN (SELECT {self.pick('', 'DISTINCT')} b.{id} FROM {table} b {where})",
            f"{self.pick('', 'NOT')} EXISTS (SELECT FROM {table} b {where} AND b.{id} = e.{id})",
        )

    def member_query(self):
        id = self.id()
        tests = self.some(lambda: self.member_test(id), 2, 1)
        return self.grouped(self.group_keys(), self.some(lambda: self.distinct(id), 2, 1), self.where("e", *tests))

    def set_query(self):
        id = self.id()
        arms = f"(SELECT {self.pick('', 'DISTINCT')} e.{id} FROM events e {self.where()})"
        for _ in range(self.random.randint(0, 2)):
            operation = self.pick("INTERSECT", "EXCEPT", "INTERSECT", "EXCEPT", "UNION", "EXCEPT ALL")
            arms = f"({arms} {operation} SELECT e.{id} FROM events e {self.where()})"
        return f"SELECT {self.pick('count(*)', f'count({id})', f'count(*), count(DISTINCT {id})')} FROM {arms} s"

    def people_query(self):
        id = self.id()
        join = f"{self.pick('', 'LEFT')} JOIN people p ON p.{id} = e.{id} {self.pick('', 'AND p.small > 0')}"
        keys = self.group_keys()[:1] + self.pick([], ["p.plan"], ["p.plan"], ["coalesce(p.plan, 'p1')"])
        counts = [self.distinct(id), *self.pick([], [], [], [f"count(DISTINCT p.{id})"], ["count(*)"])]
        return self.grouped(keys, counts, f"{join} {self.where()}")

    def labels_query(self):
        key = self.key()
        if self.random.random() < 0.3:
            test = f"{self.pick('', 'NOT')} EXISTS (SELECT FROM labels l WHERE l.{key} = e.{key})"
            return self.grouped(self.group_keys(), self.some(self.aggregate, 2, 1), self.where("e", test))
        join = f"{self.pick('', 'LEFT')} JOIN labels l ON l.{key} = e.{key}"
        aggregates = [self.aggregate(), *self.pick([], ["sum(l.weight)"], ["sum(e.cents) FILTER (WHERE l.weight > 2)"])]
        return self.grouped(self.group_keys()[:1] + self.pick([], ["l.label"]), aggregates, f"{join} {self.where()}")

    def nested_query(self):
        key = self.key()
        inner = f"SELECT {self.distinct(self.id())} FROM events e {self.where('e', f'e.{key} = l.{key}')}"
        return self.pick(
            f"SELECT l.label, ({inner}) FROM labels l",
            f"WITH c AS MATERIALIZED ({self.plain_query()}) SELECT count(*) FROM c, c d",
            f"SELECT * FROM labels, LATERAL ({inner.replace('l.', 'labels.')}) s",
        )

    SHAPES = (plain_query, distinct_query, member_query, set_query, people_query, labels_query, nested_query)

    def write(self):
        some = f"n % 40 = {self.random.randrange(40)}"
        return self.pick(
            f"INSERT INTO events {new_rows(self.random.randrange(10**6), self.pick(1, 30, 400), self.time_type)}",
            f"DELETE FROM events WHERE {some}",
            f"DELETE FROM events WHERE small % 50 = {self.random.randrange(50)}",
            f"UPDATE events SET at = at + interval '{self.pick('5 hours', '1 day')}' WHERE {some}",
            f"UPDATE events SET action = 'buy', cents = cents + 1 WHERE {some}",
        )
