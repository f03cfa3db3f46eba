"""A filter table on its way to 100 times its capacity, beside one that was sized right."""

from support import database
from timing import prepare, race, report

CAPACITY = 20_000
ERROR = 0.01
MULTIPLES = [1, 1.1, 1.25, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100]
PROBES = 500_000


def add_keys(db, name, first, last, batch):
    """Each batch is a transaction, and a vacuum follows it, as autovacuum would in time."""
    for start in range(first, last, batch):
        keys = f"generate_series({start + 1}, {min(start + batch, last)})"
        db.execute(f"SELECT bloom_table_add_many('{name}', array_agg(g)) FROM {keys} g")
        db.execute(f"VACUUM {name}")


def count_present(db, keys):
    return db.value(f"SELECT cardinality(array_positions(bloom_table_contains_many('grown', ARRAY({keys})), true))")


def size(db, name):
    return db.value("SELECT bytes FROM bloom_table_info(%s)", [name])


def run(scale):
    capacity = max(round(CAPACITY * scale), 1000)
    with database() as db:
        prepare(db)
        db.execute(f"SELECT bloom_table_create('grown', {capacity}, {ERROR})")
        keys = 0
        for multiple in MULTIPLES:
            add_keys(db, "grown", keys, keys := round(capacity * multiple), capacity // 2)
            rate = count_present(db, f"SELECT -generate_series(1, {PROBES})") / PROBES
            figures = f"false positives {rate:.3%}, {rate / ERROR:.2f}x error   {size(db, 'grown') / 1000:8,.0f} kB"
            report(f"{multiple:g} times a capacity of {capacity:,}", figures, "1.25x", rate <= 1.25 * ERROR)
        assert count_present(db, f"SELECT generate_series(1, {keys})") == keys

        db.execute(f"SELECT bloom_table_create('sized', {keys}, {ERROR})")
        add_keys(db, "sized", 0, keys, keys)
        ratio = size(db, "grown") / size(db, "sized")
        report("size / sized right", f"{ratio:.2f}x of {size(db, 'sized') / 1000:,.0f} kB", "2.5x", ratio <= 2.5)
        for name, query, runs in [
            ("20,000 absent keys", "SELECT count(*) FROM generate_series(1, 20000) g WHERE {}", 3),
            ("one absent key", "SELECT {} FROM (VALUES (7)) v (g)", 1000),
        ]:
            grown, sized = ((db, query.format(f"bloom_table_contains('{f}', -g)")) for f in ["grown", "sized"])
            race(f"{name} / sized right", grown, sized, runs, target=0.25, same_answer=False)
