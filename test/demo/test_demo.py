"""The demo's answers, on seeded events and on files as people save them."""

import csv
import gzip
import os
import random
import re
import subprocess
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from support import TOP

HEADER = "user_id,item_id,category_id,behavior_type,timestamp\n"


def seeded_events(first_user=1):
    draw = random.Random(7)
    return [
        (
            first_user + draw.randrange(900),
            item,
            draw.randrange(4),
            draw.choice(["pv", "pv", "cart", "fav", "buy"]),
            when,
        )
        for item, when in enumerate(range(1511539200, 1511939200, 200))
    ]


def as_text(events, separator=","):
    return "".join(separator.join(map(str, event)) + "\n" for event in events)


EVENTS = seeded_events()
CLEAN = as_text(EVENTS)


def demo(path=""):
    env = os.environ | {"EVENTS": str(path)}
    return subprocess.run([TOP / "test/demo/run"], env=env, capture_output=True, text=True)


def answers(done):
    """The number of events, then bitkit's answer and plain SQL's to each question."""
    assert done.returncode == 0, done.stderr
    found = re.findall(r"^([\d,]+) events|([\d,]+) +[\d.]+ ms$", done.stdout, re.MULTILINE)
    return [int("".join(groups).replace(",", "")) for groups in found]


def users_by_behaviour(done):
    """The answer before the call to bitkit_rollup_for, which must also be the answer after it."""
    before, after = re.findall(r"^ +[\d.]+ ms +(\w.*)$", done.stdout, re.MULTILINE)
    assert before == after and "The answers are equal" in done.stdout
    return {name: int(count) for name, count in map(str.split, before.split(", "))}


def funnel(done):
    return [int(users.replace(",", "")) for users in re.findall(r"^   (?:pv|cart|buy) +([\d,]+) ", done.stdout, re.M)]


def steps_reached(history):
    """The longest chain of a click, a later cart and a later purchase, within a week."""
    furthest = 0
    for start in (when for when, action in history if action == "pv"):
        reached, last = 1, start
        for when, action in history:
            if reached < 3 and action == ("cart", "buy")[reached - 1] and last <= when <= start + 7 * 86400:
                reached, last = reached + 1, when
        furthest = max(furthest, reached)
    return furthest


def assert_right_reports(done, events):
    histories, doers, clickers = defaultdict(list), defaultdict(set), defaultdict(set)
    for user, _, _, action, when in sorted(events, key=lambda event: (event[4], event[3] == "buy")):
        histories[user].append((when, action))
        doers[action].add(user)
        if action == "pv":
            clickers[datetime.fromtimestamp(when, UTC).date()].add(user)
    assert users_by_behaviour(done) == {action: len(users) for action, users in doers.items()}
    reached = list(map(steps_reached, histories.values()))
    assert funnel(done) == [sum(steps >= step for steps in reached) for step in (1, 2, 3)]

    printed = re.findall(r"^   (\d{4}-\S+) +([\d,]+)(.*)$", done.stdout, re.MULTILINE)
    seen, cohorts = set(), {}
    for day, users in sorted(clickers.items()):
        cohorts[day] = users - seen
        seen |= users
    assert len(printed) == min(10, sum(map(bool, cohorts.values())))
    last_day = datetime.fromtimestamp(max(event[4] for event in events), UTC).date()
    for name, size, rates in printed:
        day = datetime.fromisoformat(name).date()
        later = [clickers[day + timedelta(n)] for n in range(1, min(7, (last_day - day).days) + 1)]
        assert int(size.replace(",", "")) == len(cohorts[day])
        expected = [100 * len(cohorts[day] & users) / len(cohorts[day]) for users in later]
        assert [int(rate[:-1]) for rate in rates.split()] == pytest.approx(expected, abs=0.501)


def assert_right(done, events):
    assert done.returncode == 0, done.stderr
    assert_right_reports(done, events)
    a, b = map(int, re.search(r"bought in category (\d+) and clicked in category (\d+)", done.stdout).groups())
    bought = {user for user, _, category, action, _ in events if (category, action) == (a, "buy")}
    clicked = {user for user, _, category, action, _ in events if (category, action) == (b, "pv")}
    middle = sorted(event[4] for event in events)[(len(events) - 1) // 2]
    earlier = {event[0] for event in events if event[4] <= middle}
    later = {event[0] for event in events if event[4] > middle}

    count, bitmap, both, live, plain, sketch, visitors, filtered, returning = answers(done)
    assert count == len(events)
    assert bitmap == both == len(bought & clicked) > 0
    assert live == plain == both + bool(bought - clicked)
    assert sketch == visitors == len(earlier | later)
    assert returning == len(earlier & later)
    assert returning <= filtered <= returning + 0.05 * len(later - earlier) + 1


@pytest.mark.slow
def test_seeded_events():
    done = demo()
    count, bitmap, both, live, plain, sketch, visitors, filtered, returning = answers(done)
    assert users_by_behaviour(done)["pv"] == funnel(done)[0] and "times as fast" in done.stdout
    assert count == 1_000_000
    assert bitmap == both == live - 1 == plain - 1 > 1000
    assert sketch == pytest.approx(visitors, rel=0.03)
    assert returning < filtered < returning + 0.012 * (visitors - returning)


def test_taobao_sample(real_data):
    path = real_data / "taobao-sample.csv"
    with path.open() as file:
        events = [
            (int(user), item, int(kind), action, int(when)) for user, item, kind, action, when in csv.reader(file)
        ]
    done = demo(path)
    assert_right(done, events)
    assert answers(done)[5] == 114


SAVED = {
    "clean": CLEAN,
    "header": HEADER + CLEAN,
    "header in another language": "用户,商品,类目,行为,时间\n" + CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "from Excel": "\ufeff" + (HEADER + CLEAN + ",,,,\n").replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 10),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n", 3),
    "spaces": as_text(EVENTS, " , ").replace("\n", "\u00a0\n "),
    "semicolons": as_text(EVENTS, ";"),
    "tabs": as_text(EVENTS, "\t"),
    "quotes": as_text([[f'"{field}"' for field in event] for event in EVENTS]),
    "other order": "Timestamp,Behavior Type,Category ID,Item ID,User ID\n" + as_text(event[::-1] for event in EVENTS),
    "category before item": "user_id,cate_id,item_id,behavior,time\n"
    + as_text((user, category, item, *rest) for user, item, category, *rest in EVENTS),
    "one unknown name": HEADER.replace("category_id", "aisle") + CLEAN,
    "from pandas": "," + HEADER + as_text((row, *event) for row, event in enumerate(EVENTS)),
    "a further column": HEADER.replace("\n", ",note\n") + CLEAN.replace("\n", ",\n").replace("\n", "late\n", 5),
    "commas in quotes": as_text((user, '"Mug, blue"', *rest) for user, _, *rest in EVENTS),
    "a price in quotes": "user,price,category,action,time\n"
    + as_text((user, '"1,299"', *rest) for user, _, *rest in EVENTS),
    "quotes and lines in quotes": as_text((user, '"5"" disk;\n\nused"', *rest) for user, _, *rest in EVENTS),
    "dates and times": as_text((*rest, datetime.fromtimestamp(when, UTC).isoformat()) for *rest, when in EVENTS),
    "titles": "sep=,\nShop events 2017,,,,\nExported,2017-12-04\n\n" + HEADER + CLEAN,
    "numbers with points": as_text([f"{f}.0" if isinstance(f, int) else f for f in event] for event in EVENTS),
    "milliseconds": CLEAN.replace("\n", "000\n"),
    "capitals": (HEADER + CLEAN).upper(),
}


QUICK = ("from Excel", "commas in quotes", "a price in quotes")


@pytest.mark.parametrize(
    "kind", [kind if kind in QUICK else pytest.param(kind, marks=pytest.mark.slow) for kind in SAVED]
)
def test_files_as_people_save_them(kind, tmp_path):
    (tmp_path / "events.csv").write_bytes(SAVED[kind].encode())
    assert_right(demo(tmp_path / "events.csv"), EVENTS)


def test_eight_digits_are_a_date(tmp_path):
    days = [(*rest, when // 86400 * 86400) for *rest, when in EVENTS]
    text = as_text((*rest, datetime.fromtimestamp(when, UTC).strftime("%Y%m%d")) for *rest, when in days)
    (tmp_path / "events.csv").write_text(text)
    done = demo(tmp_path / "events.csv")
    assert_right_reports(done, days)
    assert "   2017-11-28 " in done.stdout


def test_user_ids_past_32_bits(tmp_path):
    events = seeded_events(first_user=2**31 - 450)
    (tmp_path / "events.csv").write_text(as_text(events))
    assert_right(demo(tmp_path / "events.csv"), events)


def test_one_event_and_no_purchase(tmp_path):
    (tmp_path / "events.csv").write_text("1,2,3,pv,1511539200\n")
    done = demo(tmp_path / "events.csv")
    assert 'needs a "buy" event' in done.stdout
    assert answers(done) == [1, 1, 1, 0, 0]
    assert users_by_behaviour(done) == {"pv": 1}


GOOD = b"1,2,3,pv,1511539200\n"
REFUSED = {
    "it holds no events": HEADER.encode(),
    "no events": b"\n,,,,\n",
    "line 3 does not have the 5 fields of the first line, or leaves a quote open: 1,2,pv,4": GOOD + b"\n1,2,pv,4\n",
    "line 2 does not have the 5 fields of the first line, or leaves a quote open: \\.": GOOD + b"\\.\n" + GOOD,
    "open: 1,1,299,3,pv": GOOD + b"1,1,299,3,pv,1511539200\n",
    'open: 1,5" disk': GOOD + b'1,5" disk,3,pv,1511539200\n' + GOOD,
    "line 2 has a quote that only a later line closes": GOOD + b'1,5" disk,3,pv,1511539200\n' * 2,
    "line 1 should have 5 fields, and has 4": b"1,3,pv,1511539200\n",
    "line 1 should have 5 fields, and has 6": b"1,1,299,3,pv,1511539200\n",
    "line 1 has a user that is not a 64-bit integer": b"9223372036854775808,2,3,pv,1511539200\n",
    'line 1 has a user that is not a 64-bit integer: "1,299"': b'"1,299",2,3,pv,1511539200\n',
    "line 3 has a category that is not": b"\r\n\r\n1,2,shoes,pv,1511539200\r\n",
    'line 1 has an unknown behaviour: "click"': b"1,2,3,click,1511539200\n",
    'nor a date, year first: "01/02/2017"': b"1,2,3,pv,01/02/2017\n",
    'nor a date, year first: "20171131"': b"1,2,3,pv,20171131\n",
    'nor a date, year first: "43067"': b"1,2,3,pv,43067\n",
    "such as 2017112814, could be Unix seconds or a date and an hour": b"1,2,3,pv,2017112814\n",
    "in another order, and names no behaviour column": b"item_id,user_id,category,type,time\n" + GOOD,
    "in another order, and names no category column": b"user,aisle,item,action,time\n" + GOOD,
    "its header names no category column": b"user,aisle,thing,action,time\n" + GOOD,
    "it is not UTF-8 text": CLEAN.encode("utf-16"),
    "Unpack it": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("message", REFUSED)
def test_other_files_get_a_reason(message, tmp_path):
    (tmp_path / "events.csv").write_bytes(REFUSED[message])
    done = demo(tmp_path / "events.csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_paths_that_lead_to_no_file(tmp_path):
    assert "no such file" in demo(tmp_path / "missing.csv").stderr
    assert "it is a folder" in demo(tmp_path).stderr


@pytest.mark.slow
def test_make_demo_takes_any_path(tmp_path):
    name = """Ann's "events" $HOME #1 (ü); 100%.csv"""
    (tmp_path / name).write_text(CLEAN)
    command = ["make", "-s", "demo", f"EVENTS=~/{name}", f"PG_CONFIG={os.environ['BITKIT_PG_CONFIG']}"]
    assert_right(
        subprocess.run(command, cwd=TOP, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True),
        EVENTS,
    )
