-- Stored bytes and literals. The hex values are those of the portable format's description.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate

SELECT '{}'::roaringbitmap, '{7,-1}'::roaringbitmap, rb_fill('{}', 10, 20);
SELECT '{}'::roaringbitmap64, '{7,4294967296}'::roaringbitmap64;

-- Literals and rb_build write no runs; everything else takes the smallest form.
SELECT '{1,2,3,4,5}'::roaringbitmap, rb_build('{{5,4},{3,2},{1,1}}');
SELECT rb_runoptimize('{1,2,3}'), rb_runoptimize('{1,2,3,4}');
SELECT length(b::bytea), length(rb_runoptimize(b)::bytea)
FROM rb_build(ARRAY(SELECT generate_series(0, 99999))) b;
SELECT length(rb_build_agg(i)::bytea) FROM generate_series(1, 1000000) i;
SELECT length(b::bytea), #b FROM rb_fill('{}', 0, 4294967296) b;

-- Binary input keeps its container types, and is repaired: offsets, a run's count, trailing
-- zeros, empty buckets.
SELECT '\x3b3000000100000100010001000100'::roaringbitmap;
SELECT '\x3a30000001000000000000006300000007 00 00'::roaringbitmap;
SELECT '\x3b300000010000630001000a000900'::roaringbitmap;
SELECT '\x0100000000000000050000003a30000000000000'::roaringbitmap64;

SET bytea_output = escape;
SELECT '{7}'::roaringbitmap;
RESET bytea_output;

SET roaringbitmap.output_format = 'ARRAY';
SELECT E' \t{ -1 , +3,\r\n003, -5 } \n'::roaringbitmap, '{ }'::roaringbitmap;
SELECT '{-9223372036854775808,9223372036854775807}'::roaringbitmap64;
SELECT E'\\x3A30 0000 00000000\r\n'::roaringbitmap;
SELECT rb_fill('{}', 0, 4294967296);

-- Out of range, then a missing number, then other faults.
SELECT '{4294967295}'::roaringbitmap;
SELECT '{9223372036854775808}'::roaringbitmap64;
SELECT '{1,}'::roaringbitmap;
SELECT '{NULL}'::roaringbitmap;
SELECT '{"1}'::roaringbitmap;
SELECT '{{1}}'::roaringbitmap;
SELECT ''::roaringbitmap;
SELECT '{1'::roaringbitmap;
SELECT '{1 2}'::roaringbitmap;
SELECT '{0x10}'::roaringbitmap;
SELECT '{1}x'::roaringbitmap;
SELECT ' \x3a30000000000000'::roaringbitmap;

-- Damaged members: repeated keys, unordered values, no runs, touching runs, a run past 65535.
SELECT '\x3a300000020000000000000000000000180000001a00000007000800'::roaringbitmap;
SELECT '\x3a30000001000000000001001000000008000700'::roaringbitmap;
SELECT '\x3b30000001000000000000'::roaringbitmap;
SELECT '\x3b300000010000030002000100010003000100'::roaringbitmap;
SELECT '\x3b30000001000001000100ffff0100'::roaringbitmap;

-- Damaged framing, as text and as bytes; and the 32-bit form given to the 64-bit type.
SELECT '\x3a300000010000'::roaringbitmap;
SELECT '\x3a300000010000'::bytea::roaringbitmap;
SELECT '\x0000000000000000'::bytea::roaringbitmap;
SELECT '\x3a30000001000100'::bytea::roaringbitmap;
SELECT '{7}'::roaringbitmap::bytea::roaringbitmap64;

SELECT '{-1,5}'::roaringbitmap::roaringbitmap64, rb64_from_unsigned('{-1,5}');
SELECT '{-2147483648,2147483647}'::roaringbitmap64::roaringbitmap;
SELECT '{2147483648}'::roaringbitmap64::roaringbitmap;
SELECT '{-2147483649}'::roaringbitmap64::roaringbitmap;

-- Hash indexes and hash partitions store these, so they are pinned. test_roaring_peer.py derives them.
SELECT rb_hash('{}'), rb_hash('{1,2,70000}'), rb64_hash_extended('{-1}', 5);
