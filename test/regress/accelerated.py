#!/usr/bin/env python3
"""Runs PostgreSQL's own regression suite with every table accelerated. Start it through test/scratch.

SOURCE is the source tree of the server that test/scratch runs, such as `apt-get source postgresql-15` unpacks.
A result may differ from the expected one in three ways: a plan has bitkit's nodes, rows that no ORDER BY orders come in
another order, or psql lists a table's mark. Any other difference must be in EXPLAINED, or the run fails.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from support import TOP, Cluster

RESULTS = TOP / ".build/results/accelerated"
REPORT = RESULTS / "regression.diffs"

# For each test, why it differs, and a pattern that each such difference contains. They are those of PostgreSQL 15.
MARK_IS_OBJECT = ("a mark is a statistics object, so it is listed, owned and dropped like one", "bitkit_accelerated")
EXPLAINED = {
    "alter_generic": MARK_IS_OBJECT,
    "alter_table": ("LIKE ... INCLUDING ALL copies a mark", "bitkit_accelerated_mark"),
    "create_role": MARK_IS_OBJECT,
    "create_table_like": ("LIKE ... INCLUDING ALL copies a mark", "_expr_stat"),
    "dependency": MARK_IS_OBJECT,
    "event_trigger": ("event triggers see marks made and dropped, and ours are listed", "STATISTICS|bitkit_"),
    "foreign_data": ("bitkit's foreign-data wrapper and server are listed", r"bitkit|\+\(8 rows"),
    "opr_sanity": ("these catalog queries also find bitkit's functions and operators", ""),
    "stats_ext": (MARK_IS_OBJECT[0], r"bitkit_accelerated|\?column\?"),
    "type_sanity": ("hll_hashval's input and receive functions differ in their arguments", "hll_hashval_in"),
}

SETUP = """
    CREATE SCHEMA bitkit; CREATE EXTENSION bitkit SCHEMA bitkit;
    CREATE FUNCTION bitkit.accelerate_new_tables() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
    BEGIN
        PERFORM bitkit.bitkit_accelerate(objid) FROM pg_catalog.pg_event_trigger_ddl_commands()
        WHERE object_type IN ('table', 'materialized view') AND command_tag ~ '^(CREATE|SELECT)';
    END $$;
    CREATE EVENT TRIGGER accelerate_new_tables ON ddl_command_end WHEN TAG IN
        ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'CREATE MATERIALIZED VIEW', 'CREATE SCHEMA')
        EXECUTE FUNCTION bitkit.accelerate_new_tables()"""

# pg_regress sets these only in a database that it creates.
SETTINGS = "lc_messages = C\nlc_monetary = C\nlc_numeric = C\nlc_time = C\nmax_prepared_transactions = 2\njit = off"

MARK = re.compile(r'^    ".*bitkit_accelerated_\d+"? .*\n', re.MULTILINE)
EMPTY_LIST_OF_STATISTICS = re.compile(r"^Statistics objects:\n(?!    )", re.MULTILINE)
RESULT = re.compile(r"(^.*\n-[-+]*\n(?:.*\n)*?\(\d+ rows?\)\n)", re.MULTILINE)


def config(option):
    return subprocess.check_output([os.environ["BITKIT_PG_CONFIG"], option], text=True).strip()


def run_suite(source, cluster):
    """The server reads the suite's data and writes beside its results, so both are in its folder."""
    suite = shutil.copytree(source / "src/test/regress", cluster.folder / "suite")
    include = f"-I{config('--includedir-server')}"
    for module in [suite / "regress.c", source / "contrib/spi/autoinc.c", source / "contrib/spi/refint.c"]:
        output = suite / f"{module.stem}.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-DREFINT_VERBOSE", include, module, "-o", output], check=True)
    shutil.copy(Path(config("--pgxs")).parents[1] / "test/regress/pg_regress", suite)
    with cluster.connect() as db:
        db.execute("CREATE DATABASE regression")
    with cluster.connect("regression") as db:
        db.execute(SETUP)
    options = ["--use-existing", "--dbname=regression", f"--host={cluster.folder}", "--user=postgres", "--bindir="]
    options += [f"--inputdir={suite}", f"--dlpath={suite}", f"--schedule={suite}/parallel_schedule"]
    try:
        cluster.run(suite / "pg_regress", *options, "--max-connections=2")
    except subprocess.CalledProcessError as error:
        if error.returncode != 1:  # which says that some results differ
            raise
    shutil.copytree(cluster.folder / "results", RESULTS, dirs_exist_ok=True)


def pieces(text):
    """Results, and the statements and messages between them."""
    return RESULT.split(EMPTY_LIST_OF_STATISTICS.sub("", MARK.sub("", text)))


def has_outer_order(statement):
    last = statement.rstrip(";\n").rpartition(";")[2]
    while (shorter := re.sub(r"\([^()]*\)|--.*", "", last)) != last:
        last = shorter
    return re.search(r"order\s+by", last, re.IGNORECASE) is not None


def compare(expected, found):
    """Returns how many results differ in each harmless way, and the other differences."""
    old, new, harmless, others = pieces(expected), pieces(found), Counter(), []
    for kind, i, i_end, j, j_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after, statement = "".join(old[i:i_end]), "".join(new[j:j_end]), old[max(i - 1, 0)]
        is_one_result = i % 2 == 1 and i_end - i == 1 == j_end - j
        if kind == "equal":
            continue
        if is_one_result and "Bitkit Batch" in after:
            harmless["plans"] += 1
        elif (
            is_one_result and sorted(before.split("\n")) == sorted(after.split("\n")) and not has_outer_order(statement)
        ):
            harmless["results in another order"] += 1
        else:
            lines = difflib.unified_diff((statement + before).split("\n"), (statement + after).split("\n"), lineterm="")
            others += re.split(r"^@@.*\n", "\n".join(lines) + "\n", flags=re.MULTILINE)[1:]
    return harmless, others


def judge(expected_folder):
    """Returns the tests with differences that nothing explains."""
    results, totals, unexplained, report = sorted(RESULTS.glob("*.out")), Counter(), [], ""
    for result in results:
        name, found = result.stem, result.read_text(errors="replace")
        variants = [*expected_folder.glob(f"{name}.out"), *expected_folder.glob(f"{name}_[0-9].out")]
        outcomes = [compare(variant.read_text(errors="replace"), found) for variant in variants]
        harmless, others = min(outcomes, key=lambda outcome: len("".join(outcome[1])))
        totals += harmless + Counter({"listed marks": len(MARK.findall(found))})
        reason, pattern = EXPLAINED.get(name, ("", "(?!)"))
        if not all(re.search(pattern, difference) for difference in others):
            reason = "NOT EXPLAINED"
            unexplained.append(name)
        if others:
            print(f"{name:24}{len(others):3}  {reason}")
        report += "".join(f"==== {name}: {reason}\n{difference}" for difference in others)
    REPORT.write_text(report)
    print(f"{len(results)} tests, with " + ", ".join(f"{count} {kind}" for kind, count in totals.items()))
    print(f"{len(unexplained)} have differences that are not explained. {REPORT} has the differences above.")
    assert totals["plans"] > 0, "the batch scan was never planned"
    return unexplained


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, metavar="SOURCE")
    source = parser.parse_args().source
    version = config("--version").split()[1]
    if f"PACKAGE_VERSION='{version}'" not in (source / "configure").read_text():
        parser.error(f"{source} is not the source of PostgreSQL {version}, and minor versions differ in their results")
    shutil.rmtree(RESULTS, ignore_errors=True)
    with Cluster(SETTINGS) as cluster:
        run_suite(source, cluster)
        assert not re.search("terminated by signal|TRAP|PANIC", (cluster.folder / "log").read_text(errors="replace"))
    return 1 if judge(source / "src/test/regress/expected") else 0


if __name__ == "__main__":
    sys.exit(main())
