"""A time bucket is computed once for a span of time. No row may land in another bucket for that."""

import random

import pytest
from on_and_off import compare

# Changes of an hour, of half an hour, at midnight, of a whole day, and from a mean time with seconds.
CHANGES = {
    "UTC": ["2000-01-01", "1970-01-01", "0001-01-01"],
    "Europe/Paris": ["2026-03-29 01:00", "2026-10-25 01:00", "1911-03-10 23:50:39"],
    "Australia/Lord_Howe": ["2026-04-04 15:00", "2026-10-03 15:30"],
    "America/Sao_Paulo": ["2017-10-15 03:00", "2018-02-18 02:00"],
    "America/Havana": ["2026-03-08 05:00", "2026-11-01 05:00"],
    "America/St_Johns": ["2010-11-07 02:31", "2010-03-14 03:31"],
    "Pacific/Apia": ["2011-12-30 10:00", "1892-07-04 11:26:56"],
}
SHIFTS = [
    *["{t}", "{t}", "({t} AT TIME ZONE '{z}')", "({t} + interval '1 day')", "({t} - interval '90 min')"],
    *["{t}::timestamp", "{t}::timestamptz", "({t} AT TIME ZONE 'UTC' AT TIME ZONE '{z}')", "({t} + interval '1 mon')"],
    *["({t} AT TIME ZONE 'EST')", "({t} AT TIME ZONE 'MSK')", "({t} AT TIME ZONE interval '-3:30')"],
    *["({t} AT TIME ZONE (SELECT '{z}'))", "({t} - interval '2 days 1 hour')"],
]
UNITS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year", "decade", "milliseconds"]
FIELDS = ["minute", "hour", "day", "dow", "isodow", "doy", "week", "month", "isoyear", "year", "second"]
FORMATS = [
    "YYYY-MM-DD HH24:00:00",
    "YYYY-MM",
    "HH24",
    "IYYY-IW",
    "Dy",
    "Q",
    "HH12 am",
    "MI",
    "YYYY TZ",
    "OF",
    "W",
    "Mon",
]
CUTS = [
    *(f"date_trunc('{unit}', {{t}})" for unit in UNITS),
    *(f"extract({field} FROM {{t}})" for field in FIELDS),
    *(f"to_char({{t}}, '{form}')" for form in FORMATS),
    *["CAST({t} AS date)"] * 3,
    *["date_part('hour', {t})", "date_trunc('day', {t}::timestamptz, '{z}')", "date_trunc('hour', {t})::date"],
    *["date_bin('15 min', {t}, '2001-01-01 00:07')", "date_bin('1 day', {t}, '2020-01-01')"],
    *["floor(extract(epoch FROM {t}) / 3600) * 3600", "floor(date_part('epoch', {t}) / 300) * 300"],
    *["to_char(date_trunc('day', {t}), 'YYYY-MM-DD')", "concat(extract(dow FROM {t}), ':', to_char({t}, 'HH24'))"],
    *["date_trunc('week', {t} + interval '1 day') - interval '1 day'", "date_trunc('day', {t}) AT TIME ZONE '{z}'"],
    *["{t} >= timestamp '{c}'", "{t} < timestamptz '{c}Z'", "{t} <= date '{c}'", "{t} = timestamptz '{c}Z'"],
    *["{t}::timestamptz <@ tstzrange('{c}Z', NULL, '(]')", "CASE WHEN {t} > '{c}' THEN {t}::date END"],
]


def create_times(db, zone):
    """Whole quarters of an hour around each change, the microsecond before each, and times between, shuffled."""
    db.execute(
        """CREATE TABLE times AS SELECT row_number() OVER () id, moment, moment AT TIME ZONE 'UTC' AS at FROM (
               SELECT (change || 'Z')::timestamptz + g * interval '15 min' + nudge moment
               FROM unnest(%s::text[]) change, generate_series(-200, 200) g,
                    unnest('{0, -1 us, 1 us, 7 min}'::interval[]) nudge
               UNION ALL SELECT generate_series(timestamptz '2025-12-01Z', '2027-01-09Z', '41 hours')
               UNION ALL VALUES (NULL::timestamptz)) s
           ORDER BY md5(moment::text)""",
        [CHANGES[zone]],
    )
    db.execute("ANALYZE times; SELECT bitkit_accelerate('times')")


def check_buckets(db, zone, count):
    rng = random.Random(zone)
    create_times(db, zone)
    for _ in range(count):
        db.execute(f"SET TimeZone = '{rng.choice([zone, zone, 'UTC'])}'")
        time = rng.choice(SHIFTS).format(t=rng.choice(["moment", "moment", "at"]), z=zone)
        bucket = rng.choice(CUTS).format(t=time, z=zone, c=rng.choice(CHANGES[zone]))
        groups = f"SELECT ({bucket})::text, count(*), sum(id * id) FROM times GROUP BY {bucket}"
        assert compare(db, f"SELECT count(*), sum(hashtextextended(s::text, 0)) FROM ({groups} OFFSET 0) s")[0][0] > 0


@pytest.mark.parametrize("zone", CHANGES)
def test_drawn_buckets(db, zone):
    check_buckets(db, zone, 20)


@pytest.mark.slow
@pytest.mark.parametrize("zone", CHANGES)
def test_more_drawn_buckets(db, zone):
    check_buckets(db, zone, 300)


def test_a_function_of_a_bucket_is_called_once_for_each_bucket(db):
    db.execute(
        """CREATE TABLE times AS SELECT timestamptz '2026-01-01Z' + g % 2880 * interval '1 min' AS at
               FROM generate_series(1, 9000) g;
           CREATE FUNCTION label(timestamptz) RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
           SELECT bitkit_accelerate('times'); SET TimeZone = 'UTC'; SET track_functions = pl"""
    )
    with db.transaction():
        assert len(db.rows("SELECT label(date_trunc('day', at)), count(*) FROM times GROUP BY 1")) == 2
        assert db.value("SELECT calls FROM pg_stat_xact_user_functions WHERE funcname = 'label'") == 2


def test_a_cached_plan_follows_the_zone_and_its_parameters(db):
    create_times(db, "Europe/Paris")
    query = "SELECT date_trunc({}, moment)::text, count(DISTINCT id) FROM times GROUP BY 1"
    db.execute(f"SET plan_cache_mode = force_generic_plan; PREPARE q(text) AS {query.format('$1')}")
    for zone, unit in [("UTC", "'month'"), ("Asia/Kathmandu", "'month'"), ("Asia/Kathmandu", "'hour'")]:
        db.execute(f"SET TimeZone = '{zone}'")
        assert "Bitkit Batch" in db.plan(f"EXECUTE q({unit})")
        assert sorted(db.rows(f"EXECUTE q({unit})"), key=repr) == compare(db, query.format(unit))
