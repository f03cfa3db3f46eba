"""Values that fill a share of the size limit, and the calls that can run long on them."""

LIMIT = 500 * 2**20

ROARING = """
    #v; {rb}_max(v); {rb}_index(v, 2147483647); v @> 2147483647; v = w; v < w; v @> w; v && ({rb}_shiftright(w, 1));
    {rb}_hash(v); {rb}_jaccard_dist(v, w); {rb}_xor_cardinality(v, w); v & w; v | w; v # w; v - w; v | 0; v - 0; v >> 1;
    {rb}_runoptimize(v); {rb}_flip(v, 0, 100000); {rb}_range(v, 1, 4000000000);
    {rb}_range_cardinality(v, 1, 4000000000);
    {rb}_longest_run(v); {rb}_run_ending_at(v, {rb}_max(v)); {rb}_select(v, 1000000000000, 1, true);
    {rb}_sample(v, 1000000, 1); {rb}_or_agg(v); {rb}_and_agg(v); {rb}_xor_agg(v) OVER (ROWS 1 PRECEDING);
    {rb}_atleast_agg(v, 1); {rb}_eval_agg('a and not b?', 'a', v); v::bytea::{type}; {type}_send(v)
"""
BITSET = """
    #v; v = w; v < w; v @> w; bitset_hash(v); bitset_xor_cardinality(v, w); v & w; v | w; v # w; v - w; v | 0; v - 1;
    bitset_flip(v, 0, bitset_max(v)); bitset_range(v, 1, bitset_max(v)); bitset_range_cardinality(v, 1, bitset_max(v));
    bitset_longest_run(v); bitset_or_agg(v); bitset_xor_agg(v) OVER (ROWS 1 PRECEDING); v::bytea::bitset;
    bitset_from_redis(bitset_to_redis(v)); bitset_range(v, 0, 2000000000)::varbit::bitset;
    bitset_range(v, 0, 2147483648)::roaringbitmap::bitset; bitset_send(v); bitset_in(bitset_out(v))
"""
BSI = """
    {bsi}_sum(v); {bsi}_min(v); {bsi}_quantile(v, 0.5); {bsi}_histogram(v, '{{1,9,99}}'); {bsi}_top(v, 9);
    {bsi}_lt(v, 9); {bsi}_ids(v); v = w; v + w; {bsi}_merge(v, w); v & {bsi}_ids(w); {bsi}_sum_agg(v); {bsi}_max_agg(v);
    v::bytea::{bsi}
"""
FILTER = "#v; bloom_info(v); v = w; bloom_hash(v); bloom_add(v, 1); v::bytea::{type}; {type}_send(v)"


def split(calls, **names):
    return [call.strip() for call in calls.format(**names).split(";")]


def values(share):
    """For each kind of value: its expression, and calls on the columns `v` and `w`, which both hold it."""
    size = int(LIMIT * share) - 20000
    narrow, wide = split(ROARING, rb="rb", type="roaringbitmap"), split(ROARING, rb="rb64", type="roaringbitmap64")
    # The costliest containers are full arrays, which take as much room as bitsets.
    arrays = f"bitset_from_redis(decode(repeat('4000', {size // 16400 * 4096}), 'hex'))::roaringbitmap"
    return {
        "bitmap of full containers": (
            f"(SELECT b | (b >> 2147483648) FROM (SELECT {arrays} AS b OFFSET 0) AS half)",
            [*narrow, "v::roaringbitmap64", "roaringbitmap_in(roaringbitmap_out(v))"],
        ),
        # A bucket of one member takes 22 bytes.
        "bitmap of buckets": (
            f"(SELECT rb64_build_agg(i << 32) FROM (SELECT generate_series(1::bigint, {size // 22})) AS n (i))",
            [*wide, "rb64_build(rb64_to_array(v))", "rb64_sample(v, (#v) / 2, 1)"],
        ),
        # A container of one run takes 14 bytes and a bit.
        "bitmap of runs": (
            f"rb64_fill('{{}}', 0, {int(size / 14.13) * 65536})",
            [*wide, "rb64_fill('{}', 0, #v)", "rb64_flip(v, 0, #v)"],
        ),
        "bitset": (f"bitset_from_redis(convert_to(repeat('U', {size}), 'UTF8'))", split(BITSET)),
        # With its ids, a value of 62 bits takes about 8 bytes. Sums of two must still fit.
        "bsi": (
            f"(SELECT bsi_sum_agg(i, hashint8extended(i, 0) >> 3) FROM (SELECT generate_series(1, {size // 9})) n (i))",
            split(BSI, bsi="bsi"),
        ),
        "bloom": (
            f"bloom_add(bloom_create({size * 0.8}), 7)",
            [
                *split(FILTER, type="bloom"),
                *split("v | w; v & w; bloom_and_cardinality(v, w); bloom_or_agg(v); bloom_in(bloom_out(v))"),
                "bloom_and_agg(v) OVER (ROWS 1 PRECEDING)",
                f"bloom_agg(1, {size * 0.8})",
            ],
        ),
        "counting bloom": (
            f"bloom_add(counting_bloom_create({size * 0.2}), 7)",
            [*split(FILTER, type="counting_bloom"), "bloom_remove(v, 7)", "v::bloom"],
        ),
        # At the limit, the array is nearly the 1 GB that PostgreSQL allows.
        "array": (
            f"bitset_fill('{{}}', 0, {size // 4})",
            [
                call.replace("ARRAY", "bitset_to_array(v)")
                for call in split(
                    """rb64_build(ARRAY); bitset_build(ARRAY); hll_insert_many(hll_create(18), ARRAY);
                       bloom_add_many(bloom_create(1e8), ARRAY); rb_build(rb_to_array(v::roaringbitmap));
                       bloom_remove_many(bloom_add(counting_bloom_create(1e6), 7), ARRAY)"""
                )
            ],
        ),
        "literal": (
            f"'{{' || repeat('1234567,', {size // 8}) || '1}}'",
            ["v::roaringbitmap", "v::bitset", "hll_insert(hll_create(), v)", "hll_hash_text(v)", "hll_redis_agg(v)"],
        ),
    }


def store(db, expression):
    db.execute("DROP TABLE IF EXISTS large")
    db.execute(f"CREATE UNLOGGED TABLE large AS SELECT {expression} AS v WITH NO DATA")
    # PostgreSQL's decompression of a text cannot be interrupted, and is not what is measured.
    db.execute(f"ALTER TABLE large ALTER v SET STORAGE external; INSERT INTO large SELECT {expression}")


def query(call, consumer):
    """An aggregate gets two rows, since it may pass a single one through."""
    rows = 2 if "_agg(" in call else 1
    return f"SELECT {consumer.format(call)} FROM large, LATERAL (SELECT v AS w FROM generate_series(1, {rows})) AS twin"
