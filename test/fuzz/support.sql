-- What the targets share. Each target defines a view seeds(parser, input) and a function
-- test(parser, input), which catches the errors that bad input may raise. Any other is a failure.

-- The module that is loaded now lacks the driver, so its symbols are filled in afterwards.
CREATE FUNCTION fuzz(regproc, text) RETURNS integer AS '$libdir/bitkit', 'bk_bitset_in' LANGUAGE c;
CREATE FUNCTION as_text(bytea) RETURNS text AS '$libdir/bitkit', 'bk_bitset_in' LANGUAGE c;
CREATE FUNCTION as_cstring(bytea) RETURNS cstring AS '$libdir/bitkit', 'bk_bitset_in' LANGUAGE c;
CREATE FUNCTION receive(bytea, anyelement) RETURNS anyelement AS '$libdir/bitkit', 'bk_bitset_in' LANGUAGE c;
UPDATE pg_proc SET prosrc = symbol
FROM (VALUES ('fuzz', 'bk_fuzz'), ('as_text', 'bk_fuzz_text'), ('as_cstring', 'bk_fuzz_cstring'),
             ('receive', 'bk_fuzz_receive')) AS driver(name, symbol)
WHERE oid = name::regproc;

CREATE PROCEDURE write_seeds(folder text) LANGUAGE plpgsql AS $$
DECLARE
    seed oid;
BEGIN
    FOR seed IN SELECT lo_from_bytea(0, set_byte('\x00', 0, parser) || input) FROM seeds LOOP
        PERFORM lo_export(seed, folder || '/seed-' || seed);
    END LOOP;
END $$;

-- Takes an accepted bitmap of either width through the operations, and checks them against its list of members.
SELECT replace(replace(replace($template$
CREATE FUNCTION use_bitmap(v @TYPE@) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    n bigint := @RB@_cardinality(v);
    low @MEMBER@ := @RB@_min(v);
    high @MEMBER@ := @RB@_max(v);
    other @TYPE@ := @RB@_fill(@RB@_shiftright(v, 3), 65000, 66000);
    shared bigint := @RB@_and_cardinality(v, other);
    members @MEMBER@[];
    rebuilt @TYPE@;
BEGIN
    ASSERT v::text::@TYPE@::bytea = v::bytea AND receive(v::bytea, v)::bytea = v::bytea, 'round trip';
    ASSERT @RB@_is_empty(v) = (n = 0) AND (low IS NULL) = (n = 0), 'emptiness';
    ASSERT n = 0 OR (v @> low AND v @> high AND @RB@_index(v, low) = 0 AND @RB@_rank(v, high) = n), 'ends';
    ASSERT @RB@_runoptimize(v) = v AND @RB@_hash(@RB@_runoptimize(v)) = @RB@_hash(v), 'another form';
    ASSERT (v & other) | (v - other) = v AND (v # other) # other = v AND v | other @> v, 'algebra';
    ASSERT #((v | other)::bytea::@TYPE@) = n + (#other) - shared AND (v && other) = (shared > 0), 'counts';
    ASSERT @RB@_flip(@RB@_flip(v, 9, 70000), 9, 70000) = v, 'flip';
    ASSERT @RB@_range(v, 9, 70000) | @RB@_clear(v, 9, 70000) = v, 'range';
    ASSERT @RB@_range_cardinality(v, 9, 70000) = #@RB@_range(v, 9, 70000), 'range count';
    ASSERT v @> @RB@_sample(v, 5, n) AND #@RB@_select(v, 5, 1, true) = greatest(least(n - 1, 5), 0), 'subsets';
    ASSERT (SELECT @RB@_or_agg(b) = v | other AND @RB@_xor_agg(b) = v # other AND @RB@_atleast_agg(b, 2) = v & other
            FROM (VALUES (v), (other)) AS inputs(b)), 'aggregates';
    IF n <= 10000 THEN
        members := @RB@_to_array(v);
        rebuilt := @RB@_build(members);
        ASSERT cardinality(members) = n AND rebuilt = v AND @RB@_cmp(rebuilt, v) = 0, 'members';
        ASSERT members = ARRAY(SELECT DISTINCT ON (m < 0, m) m FROM @RB@_iterate(v) m ORDER BY m < 0, m), 'order';
        ASSERT n = 0 OR @RB@_index(v, members[n / 2 + 1]) = n / 2, 'index';
        ASSERT @RB@_longest_run(v) = @RB@_longest_run(rebuilt), 'runs';
    END IF;
END $$
$template$, '@RB@', rb), '@TYPE@', type), '@MEMBER@', member)
FROM (VALUES ('rb', 'roaringbitmap', 'integer'), ('rb64', 'roaringbitmap64', 'bigint')) AS widths(rb, type, member)
\gexec

CREATE FUNCTION use_bitset(v bitset) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    members bigint[] := bitset_to_array(v);
    n bigint := cardinality(members);
    other bitset := bitset_flip(v, 5, 200);
BEGIN
    ASSERT v::text::bitset = v AND v::bytea::bitset = v AND receive(bitset_send(v), v) = v, 'round trip';
    ASSERT bitset_from_redis(bitset_to_redis(v)) = v AND v::varbit::bitset = v, 'conversions';
    ASSERT bitset_build(members)::bytea = v::bytea AND #v = n AND bitset_is_empty(v) = (n = 0), 'members';
    ASSERT members = ARRAY(SELECT DISTINCT m FROM bitset_iterate(v) m ORDER BY m), 'order';
    ASSERT (bitset_min(v), bitset_max(v)) IS NOT DISTINCT FROM (members[1], members[n]), 'ends';
    ASSERT v # other = bitset_fill('{}', 5, 200) AND (v & other) | (v - other) = v, 'algebra';
    ASSERT bitset_and_cardinality(v, other) = n - bitset_range_cardinality(v, 5, 200), 'counts';
    ASSERT bitset_hash(bitset_flip(other, 5, 200)) = bitset_hash(v), 'hash';
    ASSERT (SELECT coalesce(sum(range_end - range_start), 0) = n
                   AND coalesce(max(range_end - range_start), 0) = bitset_longest_run(v) FROM bitset_runs(v)), 'runs';
END $$;
