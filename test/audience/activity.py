"""Drawn events of several tenants, and the sources that segments and retention read them from."""

import random
from datetime import date, timedelta
from typing import NamedTuple

FIRST_DAY = date(2025, 12, 20)
TAGS = ["buy", "click", "refund"]


class Event(NamedTuple):
    tenant: int
    id: int
    tag: str
    day: date
    cents: int | None


def draw_events(seed, count, people, days, spread=1):
    """Ids run from negative to positive, `spread` apart."""
    rng = random.Random(seed)
    return [
        Event(
            rng.choice([1, 1, 2, 3]),
            (rng.randrange(people) - people // 3) * spread,
            rng.choices(TAGS, [4, 4, 1])[0],
            FIRST_DAY + timedelta(rng.randrange(days)),
            rng.choice([None, 0, -30, 5, 5, 20, 100, 70000]),
        )
        for _ in range(count)
    ]


def load(db, width, events):
    """Makes the rollup `live`, the table `stored` and the view `computed`. The rollup has seen deletes."""
    bsi = "bsi" if width.bits == 32 else "bsi64"
    query = width.sql(f"""SELECT tenant, tag, day, RB_agg(id) AS users, {bsi}_count_agg(id) AS times,
                                 {bsi}_sum_agg(id, cents) AS spend FROM events GROUP BY 1, 2, 3""")
    db.execute(width.sql("CREATE TABLE events (tenant int, id MEMBER, tag text, day date, cents int)"))
    with db.cursor().copy("COPY events FROM STDIN") as copy:
        for event in events:
            copy.write_row(event)
    db.execute("SELECT bitkit_rollup_create('live', %s)", [query])
    db.execute("INSERT INTO events SELECT tenant, id + 1, tag, day, 7 FROM events LIMIT 40")
    db.execute(f"DELETE FROM events WHERE cents = 7; CREATE VIEW computed AS {query}")
    db.execute("CREATE TABLE stored AS TABLE computed")
    return ["live", "stored", "computed"]


def draw_keys(rng):
    """The argument `keys`, and the tenants that it allows."""
    return rng.choice(
        [("{}", {1, 2, 3}), ('{"tenant": 1}', {1}), ('{"tenant": ["2", 3]}', {2, 3}), ('{"tenant": 9}', set())]
    )


def load_taobao(db, real_data):
    """Makes `events`, with the days of Beijing, and its rollup `daily`. The category stands for an amount."""
    db.execute("CREATE TABLE log (id int, item int, category int, action text, at bigint)")
    with db.cursor().copy("COPY log FROM STDIN (FORMAT csv)") as copy:
        copy.write((real_data / "taobao-sample.csv").read_bytes())
    day = "(to_timestamp(at) AT TIME ZONE 'Asia/Shanghai')::date AS day"
    db.execute(f"CREATE VIEW events AS SELECT *, {day} FROM log")
    db.execute(f"""SELECT bitkit_rollup_create('daily', $$
        SELECT action AS tag, {day}, rb_agg(id) AS users, bsi_count_agg(id) AS times, bsi_sum_agg(id, category) AS spend
        FROM log GROUP BY 1, 2 $$)""")
