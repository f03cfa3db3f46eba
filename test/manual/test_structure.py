"""What the manual says of the project itself is true."""

import re
import subprocess
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter

import pytest
from support import TOP

PAGES = sorted([*TOP.glob("*.md"), *TOP.glob("docs/**/*.md"), *TOP.glob("src/**/README.md")])
SOURCES = sorted(TOP.glob("src/**/*.[ch]"))
FUNCTIONS = """FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
               JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'bitkit'"""


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(TOP)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (TOP / "README.md").read_text()
    assert [page.name for page in TOP.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_the_function_index_is_current(db):
    assert db.rows(f"SELECT p.oid::regprocedure::text {FUNCTIONS} WHERE obj_description(p.oid) IS NULL") == []
    made = subprocess.check_output([TOP / "scripts/function-index"], text=True)
    assert made == (TOP / "docs/reference/functions.md").read_text(), "the page says how to make it again"


def test_grep_finds_every_symbol_that_the_sql_names(db):
    words = {word for source in SOURCES for word in re.findall(r"\w+", source.read_text())}
    symbols = {symbol for (symbol,) in db.rows(f"SELECT prosrc {FUNCTIONS} WHERE probin IS NOT NULL")}
    assert len(symbols) > 300
    assert sorted(symbols - words) == []


def folders(cell):
    return re.findall(r"`([\w.]+)/`", cell)


def layers():
    """From the guide's table, for each top folder: its subfolders in order, and the top folders that it may use."""
    found = {}
    guide = (TOP / "docs/architecture.md").read_text()
    for names, inside, uses in re.findall(r"^\| (`\w+/`.*?) \|.*\|(.*)\|(.*)\|$", guide, re.MULTILINE):
        assert set(folders(uses)) <= found.keys(), f"{names} may use only earlier rows, so that there is no circle"
        usable = set(folders(uses)).union(*(found[used][1] for used in folders(uses)))
        found |= dict.fromkeys(folders(names), (folders(inside) or ["."], usable))
    return found


def place(path):
    top, *inside = path.relative_to(TOP / "src").parent.parts
    return top, "/".join(inside) or "."


@cache
def includes():
    """The project's own headers that each file includes."""
    named = {source: re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE) for source in SOURCES}
    return {source: [TOP / "src" / n for n in names if (TOP / "src" / n).exists()] for source, names in named.items()}


def test_each_folder_includes_only_what_the_guide_allows():
    table, breaches = layers(), []
    nested = {source for source in SOURCES if source.parent != TOP / "src"}
    listed = {(top, inside) for top, (order, _) in table.items() for inside in order}
    assert {place(source) for source in nested if source.stem != "init"} == listed
    for source in nested:
        top, inside = place(source)
        order, usable = table[top]
        for header in nested.intersection(includes()[source]):
            its_top, its_inside = place(header)
            if its_top != top:
                allowed = its_top in usable | {"compat"}
            elif source.stem == "init" or source.name == "hooks.c" or header.name == "init.h":
                allowed = True
            else:
                allowed = order.index(its_inside) <= order.index(inside)
            if not allowed:
                breaches.append(f"{source.relative_to(TOP)} includes {header.relative_to(TOP)}")
    assert sorted(breaches) == []


def test_no_headers_include_each_other():
    assert len(list(TopologicalSorter(includes()).static_order())) == len(SOURCES)


def test_no_folder_has_more_than_30_files():
    counts = Counter(page.parent for page in [*SOURCES, *TOP.glob("src/**/*.md")])
    assert {folder: count for folder, count in counts.items() if count > 30} == {}
