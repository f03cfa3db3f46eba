"""The query shapes. Each takes a Draw and gives statements, over the table t (id, day, a, b)."""

SHAPES = []
COLUMNS = ("a", "b")
PARALLEL = (
    "SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0"
)


def shape(*needs):
    """Registers a shape for the types whose dialects have these templates."""

    def register(function):
        SHAPES.append((function, needs))
        return function

    return register


def shapes_for(subject):
    return [function for function, needs in SHAPES if all(getattr(subject, need) for need in needs)]


@shape()
def expressions(d):
    yield f"SELECT {d.show(d.value(COLUMNS, 'id'), 'id')}, {d.show(d.value(COLUMNS, 'id'), 'day')} FROM t ORDER BY id"
    either = f"CASE WHEN id % 2 = 0 THEN {d.value(COLUMNS, 'id')} ELSE coalesce({d.value(COLUMNS)}, a) END"
    yield f"SELECT {d.show(d.change(either, 'id'))} FROM t ORDER BY id"


@shape()
def hashed_keys(d):
    key = "hashtext('word ' || id % 10)" if d.subject.takes_negatives else "id"
    yield f"SELECT members({d.agg(key)}::text) FROM t"
    yield f"SELECT {d.show(d.add(d.value(COLUMNS), key), 'id')} FROM t ORDER BY id"
    if d.subject.contains:
        yield f"SELECT {d.contains(d.dialect.build.format(f'ARRAY[{key}]'), key)} FROM t ORDER BY id"


@shape()
def subqueries(d):
    inner = d.pick(
        "(SELECT {} AS v FROM t WHERE id = 5 OFFSET 0) AS s", "(SELECT {} AS v FROM t ORDER BY id LIMIT 2) s"
    )
    outer = f"{d.show(d.value(['v'], 'n'))}, {d.show(d.value(['v'], 'n'))}"
    yield f"SELECT {outer} FROM {inner.format(d.value(COLUMNS))}, generate_series(1, 3) AS n ORDER BY 1, 2"
    once = f"(SELECT {d.value(COLUMNS)} FROM t WHERE id = {d.pick(4, 5)})"
    yield f"SELECT {d.show(d.change(once, 'n'))} FROM generate_series(1, 3) AS n"
    each = f"(SELECT {d.show(d.value(['v', 'x.b'], 'x.id'))} FROM t AS x WHERE x.id = s.id + 1)"
    yield f"SELECT {each}, {d.show('v')} FROM (SELECT id, {d.value(COLUMNS)} AS v FROM t OFFSET 0) AS s ORDER BY id"


@shape()
def set_returning_functions(d):
    yield f"SELECT {d.show(d.add(d.value(COLUMNS, 'id'), 'generate_series(10, 12)'))} FROM t ORDER BY id, 1"
    beside = f"SELECT id, {d.value(COLUMNS, 'id')} AS v, generate_series(20, 22) AS n FROM t"
    yield f"SELECT {d.show(d.add('v', 'n'))} FROM ({beside}) AS s ORDER BY id, n"
    yield f"SELECT {d.show(d.add(d.unfoldable(), 'generate_series(10, 12)'))}"


@shape()
def grouping_sets(d):
    sets = d.pick("ROLLUP (day, id % 2)", "CUBE (day, id % 2)", "GROUPING SETS (day, id % 2, ())")
    total = d.union_agg(d.value(COLUMNS, "id")) if d.subject.union_agg and d.pick(0, 1) else d.agg(d.key("id"))
    yield f"SELECT day, id % 2, {d.show(d.change(total))}, {d.show(total)} FROM t GROUP BY {sets} ORDER BY 1, 2"


@shape("count")
def grouping_by_a_value(d):
    key = d.change("b", others=["a"])
    yield f"SELECT {d.dialect.count.format(key)}, count(*) FROM t GROUP BY ROLLUP ({key}) ORDER BY 1, 2"


@shape("union_function")
def user_aggregates(d):
    body = d.value(["$1", "$1", "$2"])
    step = d.pick(d.dialect.union_function, "in_sql", "in_plpgsql")
    signature = f"({d.type}, {d.type}) RETURNS {d.type} STRICT"
    yield f"CREATE FUNCTION in_sql {signature} LANGUAGE sql AS $$ SELECT {body} $$"
    yield f"CREATE FUNCTION in_plpgsql {signature} LANGUAGE plpgsql AS $$ BEGIN $1 := {body}; RETURN $1; END $$"
    yield f"CREATE AGGREGATE mine ({d.type}) (SFUNC = {step}, STYPE = {d.type})"
    rows = f"(SELECT id, day, {d.value(COLUMNS, 'id')} AS v FROM t ORDER BY id OFFSET 0) AS s"
    total = "mine(v)" if step == d.dialect.union_function else "mine(v ORDER BY id)"
    yield f"SELECT day, {d.show(d.change(total))}, {d.show(total)} FROM {rows} GROUP BY ROLLUP (day) ORDER BY 1"
    yield f"SELECT {d.show(d.change('mine(v) OVER (ORDER BY id)', 'id'))} FROM {rows} ORDER BY id"


@shape()
def windows(d):
    frame = d.pick("", "ROWS 2 PRECEDING", "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")
    value = d.value(COLUMNS, "id")
    calls = [f"lag({value}, 1, b)", f"first_value({value})", f"lead({value}, 2, {d.change('a')})"]
    if d.subject.union_agg:
        calls += [d.union_agg(value)] * 2
    call = f"{d.pick(*calls)} OVER w"
    window = f"WINDOW w AS ({d.pick('', 'PARTITION BY day')} ORDER BY id {frame})"
    yield f"SELECT {d.show(d.change(call, 'id'))}, {d.show(d.change(call, 'id'))} FROM t {window} ORDER BY id"


@shape()
def prepared_statements(d):
    yield f"SET LOCAL plan_cache_mode = {d.pick('force_generic_plan', 'force_generic_plan', 'force_custom_plan')}"
    yield f"PREPARE q ({d.type}) AS SELECT {d.show(d.value(['$1'], 'id'))}, {d.show('$1')} FROM t ORDER BY id"
    yield f"EXECUTE q ({d.unfoldable()})"
    yield f"EXECUTE q ({d.unfoldable()})"


@shape()
def plpgsql(d):
    def assignment():
        target = d.pick("x", "y")
        return d.pick(f"{target} := {d.value([target, target, 'x', 'y'], 'n')};", "y := x;", "kept[n] := x::text;")

    yield f"""
        CREATE FUNCTION walk(x {d.type}) RETURNS SETOF text LANGUAGE plpgsql AS $$
        DECLARE
            y {d.type} := x;
            kept text[];
        BEGIN
            FOR n IN 1..3 LOOP
                {assignment()} {assignment()}
                BEGIN
                    {assignment()}
                    x := {d.add(d.change("x", "n"), "6 / (n % 2)")};
                EXCEPTION WHEN division_by_zero THEN
                    {assignment()}
                END;
                RETURN NEXT {d.show("x", "n")};
                RETURN NEXT {d.show("y", "n")};
            END LOOP;
            RETURN QUERY SELECT members(flat) FROM unnest(kept) AS flat;
        END $$"""
    rows = f"(SELECT id, {d.value(COLUMNS, 'id')} AS v FROM t WHERE id IN (4, 5) OFFSET 0) AS s"
    yield f"SELECT ARRAY(SELECT walk(v)), {d.show('v')} FROM {rows} ORDER BY id"


@shape()
def constraints(d):
    yield f"CREATE TABLE c (id integer, v {d.type} CHECK (({d.change('v', 'id')})::text <> ''))"
    yield f"INSERT INTO c SELECT id, {d.value(COLUMNS, 'id')} FROM t"
    yield f"ALTER TABLE c ALTER v TYPE {d.type} USING {d.value(['v'], 'id')}"
    yield f"UPDATE c SET v = {d.value(['v'], 'id')} WHERE id = 5 RETURNING {d.show(d.change('v'))}, {d.show('v')}"
    yield "SELECT members(v::text) FROM c ORDER BY id"


@shape()
def generated_columns(d):
    def generated():
        return f"{d.type} GENERATED ALWAYS AS ({d.value(['v'], 'id')}) STORED".replace("'word ' || id % 10", "word")

    yield f"CREATE TABLE g (id integer, word text, v {d.type}, x {generated()}, y {generated()})"
    yield f"INSERT INTO g SELECT id, 'word ' || id % 10, {d.value(COLUMNS, 'id')} FROM t"
    yield f"UPDATE g SET v = {d.value(['v', 'x'], 'id')} WHERE id % 2 = 0"
    yield f"ALTER TABLE g ADD z {generated()}"
    yield "SELECT members(v::text), members(x::text), members(y::text), members(z::text) FROM g ORDER BY id"


def audience(d):
    return d.pick(d.constant(), d.change(d.constant()), f"(SELECT {d.value(['b'])} FROM t WHERE id = 2)")


@shape("contains", "large")
def index_orders(d):
    yield "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_indexscan = on"
    yield "SET LOCAL enable_sort = off; SET LOCAL enable_hashagg = off"
    rows = f"FROM {d.pick('orders', 'orders', 'people')} WHERE id < 100 AND {d.contains(audience(d), 'id')}"
    rows = rows.replace("id < 100 AND ", "") if d.pick(0, 1, 1) else rows
    yield f"SELECT min(shop), max(shop), min(id), max(id) {rows}"
    yield f"SELECT shop, count(*) {rows} GROUP BY shop ORDER BY shop"
    yield f"SELECT shop, id {rows} ORDER BY {d.pick('shop, id', 'shop DESC, id DESC', 'id')} LIMIT 5"


@shape("contains", "large")
def merge_joins(d):
    yield "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_nestloop = off"
    yield f"""SELECT count(*), sum(o.id) FROM orders AS o JOIN t ON {d.pick("t.day = o.shop", "t.id = o.id")}
              WHERE {d.contains(audience(d), "o.id")}"""


@shape("contains")
def audiences_that_depend_on_the_row(d):
    yield "CREATE TABLE u AS SELECT id, b FROM generate_series(0, 599) AS id LEFT JOIN t USING (id)"
    yield "ALTER TABLE u ADD PRIMARY KEY (id); ANALYZE u; SET LOCAL enable_seqscan = off"
    # The planner can estimate the first alternative, though it is the row that decides.
    value = f"coalesce(CASE WHEN current_setting('work_mem') <> '' THEN {d.constant()} END, b)"
    own = d.change(f"coalesce(b, {d.constant()})", "id")
    yield f"SELECT id FROM u WHERE {d.contains(d.pick(value, value, own), 'id')} ORDER BY id"
    yield f"SELECT t.id, u.id FROM t, u WHERE t.id < 4 AND {d.contains(d.value(['t.a', 't.b']), 'u.id')} ORDER BY 1, 2"


@shape()
def parallel_plans(d):
    yield PARALLEL
    yield f"SELECT shop, {d.show(d.change(d.agg(d.key('id % 100'))))} FROM orders GROUP BY shop ORDER BY shop"
    if d.subject.union_agg:
        yield f"SELECT day, {d.show(d.union_agg(d.value(COLUMNS, 'id')))} FROM t GROUP BY day ORDER BY day"
    yield f"SELECT {d.show(d.change('v'))} FROM (SELECT id, {d.value(COLUMNS, 'id')} AS v FROM t ORDER BY id) AS s"
