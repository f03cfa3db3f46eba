"""What the manual says of the project itself is true."""

import re
import subprocess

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


def test_each_folder_includes_only_what_the_guide_allows():
    table = re.findall(r"^\| (`\w+/`.*?) \|.*\| (.*) \|$", (TOP / "docs/architecture.md").read_text(), re.MULTILINE)
    allowed = {
        folder: {folder, "compat", *re.findall(r"`(\w+)/`", uses)}
        for folders, uses in table
        for folder in re.findall(r"`(\w+)/`", folders)
    }
    for source in SOURCES:
        folder, *rest = source.relative_to(TOP / "src").parts
        headers = [
            name for name in re.findall(r'#include "(.*/.*)"', source.read_text()) if (TOP / "src" / name).exists()
        ]
        assert not rest or {name.split("/")[0] for name in headers} <= allowed[folder], source
