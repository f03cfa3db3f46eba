-- How positions resolve, NULLs and limits.
\pset format unaligned
\pset tuples_only on
CREATE TEMP TABLE t AS SELECT '{1,5,9}'::bitset AS b, '{5,70}'::bitset AS c;

-- Every integer type is a position; an untyped operand of an operator is a bitset.
SELECT b @> 5::smallint, b @> 5, b @> 5::bigint, 5::smallint <@ b, 5 <@ b, 6::bigint <@ b, b @> '{1,9}' FROM t;
SELECT bitset_to_array(b | 2::smallint | 3 | 4::bigint | '{6}'), bitset_to_array(2 | b),
       bitset_to_array(b - 1::smallint - 5 - 7::bigint) FROM t;
SELECT bitset_get(b, '5'), bitset_to_array(bitset_set(b, '2')), bitset_to_array(bitset_set(b, 9::smallint, false)) FROM t;
SELECT bitset_to_array(bitset_build(ARRAY[3, 1]::smallint[])), bitset_to_array(bitset_build(ARRAY[[4, 2], [2, 0]])),
       bitset_to_array(bitset_build('{}'));
SELECT bitset_to_array(bitset_agg(n::smallint)), bitset_to_array(bitset_agg(n)) FROM generate_series(1, 3) n;

-- A NULL position never erases the value. A NULL bitset gives NULL.
SELECT bool_and(changed IS NOT DISTINCT FROM b), count(*)
FROM t, unnest(ARRAY[b | NULL::int, NULL::bigint | b, b - NULL::int, bitset_set(b, NULL), bitset_set(b, 1, NULL),
                     bitset_fill(b, NULL, 5), bitset_clear(b, 0, NULL), bitset_flip(b, NULL, NULL)]) changed;
SELECT bitset_to_array(bitset_build('{NULL,4,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,NULL}')), bitset_build('{NULL}');
SELECT num_nulls(NULL::bitset | 1, bitset_set(NULL, 1), bitset_fill(NULL, 1, 2), bitset_get(b, NULL), b | NULL::bitset) FROM t;
SELECT num_nulls(bitset_min('{}'), bitset_max('{}'), bitset_next_set(b, 10)) FROM t;
SELECT bitset_to_array(bitset_agg(n)), bitset_agg(n) FILTER (WHERE n IS NULL) IS NULL FROM unnest('{NULL,2,NULL}'::int[]) n;
SELECT num_nulls(bitset_agg(1), bitset_and_agg(b), bitset_or_agg(b), bitset_xor_agg(b)) FROM t WHERE false;

-- Looking or clearing past the size limit is harmless.
\set last 9223372036854775807
SELECT bitset_get(b, :last), bitset_next_set(b, :last) IS NULL, bitset_next_clear(b, :last), bitset_run_ending_at(b, :last),
       b - :last = b, bitset_to_array(bitset_clear(b, 2, :last)), bitset_range_cardinality(b, -:last, :last),
       bitset_range(b, 0, :last) = b, bitset_fill(b, :last, :last) = b, bitset_flip(b, 5, -:last - 1) = b FROM t;

\set VERBOSITY sqlstate
-- 22003 each
SELECT bitset_get(b, -1) FROM t;
SELECT -1 <@ b FROM t;
SELECT b | -1 FROM t;
SELECT b - -1 FROM t;
SELECT bitset_next_set(b, -1) FROM t;
SELECT bitset_next_clear(b, -1) FROM t;
SELECT bitset_run_ending_at(b, -1) FROM t;
SELECT bitset_build('{1,-1}');
SELECT bitset_agg(n) FROM unnest('{1,-1}'::int[]) n;
-- 54000 each
SELECT b | 4194303960 FROM t;
SELECT bitset_set(b, :last) FROM t;
SELECT bitset_fill(b, 0, 4194303961) FROM t;
SELECT bitset_flip(b, :last - 1, :last) FROM t;
SELECT bitset_build('{1,110105199001011234}');
SELECT bitset_agg(n) FROM unnest('{1,110105199001011234}'::bigint[]) n;
-- 0A000 each: support functions work only inside an aggregate.
SELECT bitset_build_trans(b, 1) FROM t;
SELECT bitset_or_trans(b | c, c) FROM t;
\set VERBOSITY default

-- A variable is not changed by the operators that read it.
DO $$
DECLARE
    kept bitset := '{1}'::bitset | 2;
    grown bitset;
BEGIN
    FOR n IN 3..5 LOOP
        grown := coalesce(grown, kept) | n;
    END LOOP;
    BEGIN
        grown := (grown - 1) | -1;
    EXCEPTION WHEN numeric_value_out_of_range THEN
        RAISE NOTICE '% %', bitset_to_array(kept), bitset_to_array(grown);
    END;
END
$$;
DROP TABLE t;
