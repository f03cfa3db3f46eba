"""Runs the SQL examples of each page, in order, in a database of the page's own.

A statement that ends in `-- => a|b` must print that, with rows joined by ", ";
one that ends in `-- => ERROR 22003` must fail with that SQLSTATE.
"""

import re
import subprocess

import pytest
from support import TOP, database

SQL_BLOCK = re.compile(r"^```sql\n(.*?)^```", re.MULTILINE | re.DOTALL)
CLAIM = re.compile(r"\s*-- => ?(.*)$")
PAGES = [page for page in sorted([*TOP.glob("*.md"), *TOP.glob("docs/*.md")]) if SQL_BLOCK.search(page.read_text())]


def script_and_claims(page):
    """The page as a psql script that brackets the output of each statement with a claim."""
    script, statement, claims = [], [], []
    for line in "".join(SQL_BLOCK.findall(page.read_text())).splitlines():
        claim = CLAIM.search(line)
        statement.append(CLAIM.sub("", line))
        if claim:
            claims.append(("\n".join(statement).strip(), claim[1]))
            script += [r"\set ON_ERROR_STOP off", r"\echo <<<", *statement]
            script += [r"\if :ERROR", r"\echo ERROR :SQLSTATE", r"\endif", r"\echo >>>", r"\set ON_ERROR_STOP on"]
        elif re.search(r";\s*(--.*)?$", line):
            script += statement
        else:
            continue
        statement = []
    return "\n".join(script + statement), claims


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page):
    script, claims = script_and_claims(page)
    with database(None if "CREATE EXTENSION bitkit" in script else "bitkit") as db:
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", db.info.dbname]
        done = subprocess.run(command, input=script, capture_output=True, text=True, cwd=TOP, check=False)
    assert done.returncode == 0, done.stderr
    outputs = [", ".join(out.splitlines()) for out in re.findall(r"<<<\n(.*?)>>>", done.stdout, re.DOTALL)]
    assert [(statement, output) for (statement, _), output in zip(claims, outputs, strict=True)] == claims
