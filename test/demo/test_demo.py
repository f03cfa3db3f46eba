"""The demo's answers, on seeded events and on files as people save them."""

import csv
import gzip
import os
import random
import re
import subprocess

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
        for item, when in enumerate(range(1511539200, 1511541200))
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


def assert_right(done, events):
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
    count, bitmap, both, live, plain, sketch, visitors, filtered, returning = answers(demo())
    assert count == 1_000_000
    assert bitmap == both == live - 1 == plain - 1 > 1000
    assert sketch == pytest.approx(visitors, rel=0.03)
    assert returning < filtered < 1.01 * returning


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
    "a further column": HEADER.replace("\n", ",note\n") + CLEAN.replace("\n", ",late\n", 5),
    "capitals": (HEADER + CLEAN).upper(),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(text, tmp_path):
    (tmp_path / "events.csv").write_bytes(text.encode())
    assert_right(demo(tmp_path / "events.csv"), EVENTS)


def test_user_ids_past_32_bits(tmp_path):
    events = seeded_events(first_user=2**31 - 450)
    (tmp_path / "events.csv").write_text(as_text(events))
    assert_right(demo(tmp_path / "events.csv"), events)


def test_one_event_and_no_purchase(tmp_path):
    (tmp_path / "events.csv").write_text("1,2,3,pv,4\n")
    done = demo(tmp_path / "events.csv")
    assert 'needs a "buy" event' in done.stdout
    assert answers(done) == [1, 1, 1, 0, 0]


REFUSED = {
    "it holds no events": HEADER.encode(),
    "line 2 should have 5 fields, and has 4: 1,2,pv,4": b"1,2,3,pv,4\n1,2,pv,4\n",
    "line 2 should have 5 fields, and has 1: \\.": b"1,2,3,pv,4\n\\.\n1,2,3,pv,4\n",
    "line 1 has a user that is not a 64-bit integer": b"9223372036854775808,2,3,pv,4\n",
    "line 3 has a category that is not": b"\r\n\r\n1,2,shoes,pv,4\r\n",
    "line 1 has an unknown behaviour: 1,2,3,click,4": b"1,2,3,click,4\n",
    "line 1 has a time that is not in Unix seconds": b"1,2,3,pv,2017-11-25\n",
    "in another order, and names no behaviour column": b"item_id,user_id,category,type,time\n1,2,3,pv,4\n",
    "in another order, and names no category column": b"user,aisle,item,action,time\n1,2,3,pv,4\n",
    "its header names no category column": b"user,aisle,thing,action,time\n1,2,3,pv,4\n",
    "line 2 has a time that is not in Unix seconds": b"1,2,3,pv,4\n1,2,3,pv,1511539200000\n",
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
