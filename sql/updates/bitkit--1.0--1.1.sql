\echo Use "CREATE EXTENSION bitkit" to load this file. \quit
-- Users of 1.0 may have made the casts that 1.1 adds. Theirs may behave differently, so they decide.
DO $$
DECLARE
    removals text;
BEGIN
    SELECT pg_catalog.string_agg('DROP CAST ' || named.identity || ';', ' ' ORDER BY named.identity)
    INTO removals
    FROM pg_catalog.pg_extension e
    JOIN pg_catalog.pg_type own ON own.typnamespace = e.extnamespace
    JOIN pg_catalog.pg_cast c ON own.oid IN (c.castsource, c.casttarget),
         pg_catalog.pg_identify_object(c.tableoid, c.oid, 0) AS named
    WHERE e.extname = 'bitkit'
      AND (own.typname = 'hll' AND c.casttarget = 'bytea'::regtype::oid
           OR own.typname IN ('roaringbitmap', 'roaringbitmap64')
              AND ARRAY[c.castsource, c.casttarget] OPERATOR(pg_catalog.&&)
                  '{smallint[],integer[],bigint[]}'::regtype[]::oid[]);
    IF removals IS NOT NULL THEN
        RAISE duplicate_object USING
            MESSAGE = 'cannot update bitkit while the database has a cast that version 1.1 adds',
            DETAIL = 'It adds explicit casts from hll to bytea, and between the Roaring types and integer arrays.',
            HINT = 'Update again after this: ' || removals;
    END IF;
END
$$;
CREATE FUNCTION bitkit_shared_cache_stats(
    OUT capacity bigint, OUT entries bigint, OUT bytes bigint, OUT pinned bigint, OUT stores bigint, OUT evictions bigint)
    AS 'MODULE_PATHNAME', 'bk_shared_cache_stats' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_shared_cache_stats(     OUT capacity bigint, OUT entries bigint, OUT bytes bigint, OUT pinned bigint, OUT stores bigint, OUT evictions bigint) IS 'What the cache that all backends share holds. Its capacity is 0 unless bitkit is preloaded.';
CREATE FUNCTION bitkit_in_place_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_in_place_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_in_place_support(internal) IS 'Planner support: lets PL/pgSQL change a variable in place, from PostgreSQL 18.';
-- From PostgreSQL 18, `v := v | x` in PL/pgSQL changes the variable's value and copies nothing.
ALTER FUNCTION rb_or(roaringbitmap, roaringbitmap) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_xor(roaringbitmap, roaringbitmap) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_andnot(roaringbitmap, roaringbitmap) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb64_or(roaringbitmap64, roaringbitmap64) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb64_xor(roaringbitmap64, roaringbitmap64) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb64_andnot(roaringbitmap64, roaringbitmap64) SUPPORT bitkit_in_place_support;

ALTER FUNCTION rb_add(roaringbitmap, integer) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_add(integer, roaringbitmap) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_remove(roaringbitmap, integer) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_add_smallint(roaringbitmap, smallint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_add_smallint(smallint, roaringbitmap) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_remove_smallint(roaringbitmap, smallint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_add_bigint(roaringbitmap, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_add_bigint(bigint, roaringbitmap) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb_remove_bigint(roaringbitmap, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb64_add(roaringbitmap64, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb64_add(bigint, roaringbitmap64) SUPPORT bitkit_in_place_support;
ALTER FUNCTION rb64_remove(roaringbitmap64, bigint) SUPPORT bitkit_in_place_support;
CREATE FUNCTION rb_index_keys_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_index_keys_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_index_keys_support(internal) IS 'Planner support: tells the planner how many keys an index condition has.';

CREATE FUNCTION rb_index_keys(bitmap roaringbitmap, expected bigint, internal) RETURNS integer[]
    AS 'MODULE_PATHNAME', 'bk_rb_index_keys' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT rb_index_keys_support;
COMMENT ON FUNCTION rb_index_keys(bitmap roaringbitmap, expected bigint, internal) IS 'Planner support: the members of a bitmap, as the keys of an index condition.';
CREATE FUNCTION rb64_index_keys_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_index_keys_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb64_index_keys_support(internal) IS 'Planner support: tells the planner how many keys an index condition has.';

CREATE FUNCTION rb64_index_keys(bitmap roaringbitmap64, expected bigint, internal) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_rb64_index_keys' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT rb64_index_keys_support;
COMMENT ON FUNCTION rb64_index_keys(bitmap roaringbitmap64, expected bigint, internal) IS 'Planner support: the members of a bitmap, as the keys of an index condition.';

CREATE FUNCTION bitkit_probe_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_probe_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_probe_support(internal) IS 'Planner support: evaluates the set of a membership test once, if it is the same for all rows.';

ALTER FUNCTION bitset_contains(bitset, bigint) SUPPORT bitkit_probe_support;
ALTER FUNCTION bitset_containedby(bigint, bitset) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(bloom, bigint) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(bigint, bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(bloom, text) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(text, bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(bloom, uuid) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(uuid, bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(bloom, bytea) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(bytea, bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(counting_bloom, bigint) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(bigint, counting_bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(counting_bloom, text) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(text, counting_bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(counting_bloom, uuid) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(uuid, counting_bloom) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contains(counting_bloom, bytea) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(bytea, counting_bloom) SUPPORT bitkit_probe_support;
CREATE FUNCTION rb_import(bytes bytea, format text) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb_import' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION rb_import(bytes bytea, format text) IS 'Reads and validates a bitmap in another system''s format.';

CREATE FUNCTION rb_export(bitmap roaringbitmap, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_rb_export' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION rb_export(bitmap roaringbitmap, format text) IS 'Writes a bitmap in another system''s format.';
CREATE FUNCTION rb64_import(bytes bytea, format text) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_rb64_import' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION rb64_import(bytes bytea, format text) IS 'Reads and validates a bitmap in another system''s format.';

CREATE FUNCTION rb64_export(bitmap roaringbitmap64, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_rb64_export' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION rb64_export(bitmap roaringbitmap64, format text) IS 'Writes a bitmap in another system''s format.';
-- These have suffixes because an overload would make an untyped argument ambiguous.
-- A body in SQL is bound to its functions when it is created, so it does not depend on search_path.

CREATE FUNCTION rb_build_bigint(bigint[]) RETURNS roaringbitmap AS 'MODULE_PATHNAME', 'bk_rb_build_bigint' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_build_bigint(bigint[]) IS 'The set of an array''s non-NULL elements, which must fit integer.';

CREATE FUNCTION rb_rank_bigint(roaringbitmap, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_rb_rank_bigint' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_rank_bigint(roaringbitmap, bigint) IS 'How many members are at most the value, in unsigned order. The value must fit integer.';

CREATE FUNCTION rb_index_bigint(roaringbitmap, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_rb_index_bigint' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_index_bigint(roaringbitmap, bigint) IS 'The position of a member, from 0, or -1 if it is absent.';

CREATE FUNCTION rb_build_unsigned(bigint[]) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb_build_unsigned' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_build_unsigned(bigint[]) IS 'The set of an array''s non-NULL elements, which are from 0 to 4294967295.';

CREATE FUNCTION rb_contains_unsigned(roaringbitmap, bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_rb_contains_unsigned' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_contains_unsigned(roaringbitmap, bigint) IS 'Whether the set has this member, reading members as unsigned: -1 is 4294967295.';

CREATE FUNCTION rb_to_array_unsigned(roaringbitmap) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_rb_to_array_unsigned' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_to_array_unsigned(roaringbitmap) IS 'The members as unsigned numbers, in an array.';

CREATE FUNCTION rb_iterate_unsigned(roaringbitmap) RETURNS SETOF bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    BEGIN ATOMIC SELECT rb64_iterate(rb64_from_unsigned($1)); END;
COMMENT ON FUNCTION rb_iterate_unsigned(roaringbitmap) IS 'The members as unsigned numbers, as rows.';
-- All are explicit, so that none changes how a call resolves. 01-existing-casts.sql looks for the same ones.

CREATE CAST (hll AS bytea) WITH FUNCTION hll_send(hll);

CREATE CAST (integer[] AS roaringbitmap) WITH FUNCTION rb_build(integer[]);
CREATE CAST (roaringbitmap AS integer[]) WITH FUNCTION rb_to_array(roaringbitmap);
CREATE CAST (bigint[] AS roaringbitmap64) WITH FUNCTION rb64_build(bigint[]);
CREATE CAST (roaringbitmap64 AS bigint[]) WITH FUNCTION rb64_to_array(roaringbitmap64);

CREATE FUNCTION rb_from_bigint_array(bigint[]) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb_from_bigint_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_from_bigint_array(bigint[]) IS 'Cast support: the set of an array''s elements, which must fit integer.';
CREATE CAST (bigint[] AS roaringbitmap) WITH FUNCTION rb_from_bigint_array(bigint[]);

CREATE FUNCTION rb_from_smallint_array(smallint[]) RETURNS roaringbitmap LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb_build($1::integer[]);
COMMENT ON FUNCTION rb_from_smallint_array(smallint[]) IS 'Cast support: the set of an array''s elements.';
CREATE CAST (smallint[] AS roaringbitmap) WITH FUNCTION rb_from_smallint_array(smallint[]);
CREATE FUNCTION rb64_from_smallint_array(smallint[]) RETURNS roaringbitmap64 LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb64_build($1::bigint[]);
COMMENT ON FUNCTION rb64_from_smallint_array(smallint[]) IS 'Cast support: the set of an array''s elements.';
CREATE CAST (smallint[] AS roaringbitmap64) WITH FUNCTION rb64_from_smallint_array(smallint[]);
CREATE FUNCTION rb64_from_integer_array(integer[]) RETURNS roaringbitmap64 LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb64_build($1::bigint[]);
COMMENT ON FUNCTION rb64_from_integer_array(integer[]) IS 'Cast support: the set of an array''s elements.';
CREATE CAST (integer[] AS roaringbitmap64) WITH FUNCTION rb64_from_integer_array(integer[]);

CREATE FUNCTION rb_to_smallint_array(roaringbitmap) RETURNS smallint[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb_to_array($1)::smallint[];
COMMENT ON FUNCTION rb_to_smallint_array(roaringbitmap) IS 'Cast support: the members in unsigned order, each of which must fit smallint.';
CREATE CAST (roaringbitmap AS smallint[]) WITH FUNCTION rb_to_smallint_array(roaringbitmap);
CREATE FUNCTION rb_to_bigint_array(roaringbitmap) RETURNS bigint[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb_to_array($1)::bigint[];
COMMENT ON FUNCTION rb_to_bigint_array(roaringbitmap) IS 'Cast support: the members in unsigned order, each of which must fit bigint.';
CREATE CAST (roaringbitmap AS bigint[]) WITH FUNCTION rb_to_bigint_array(roaringbitmap);
CREATE FUNCTION rb64_to_smallint_array(roaringbitmap64) RETURNS smallint[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb64_to_array($1)::smallint[];
COMMENT ON FUNCTION rb64_to_smallint_array(roaringbitmap64) IS 'Cast support: the members in unsigned order, each of which must fit smallint.';
CREATE CAST (roaringbitmap64 AS smallint[]) WITH FUNCTION rb64_to_smallint_array(roaringbitmap64);
CREATE FUNCTION rb64_to_integer_array(roaringbitmap64) RETURNS integer[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN rb64_to_array($1)::integer[];
COMMENT ON FUNCTION rb64_to_integer_array(roaringbitmap64) IS 'Cast support: the members in unsigned order, each of which must fit integer.';
CREATE CAST (roaringbitmap64 AS integer[]) WITH FUNCTION rb64_to_integer_array(roaringbitmap64);
CREATE TYPE bsi;

CREATE FUNCTION bsi_in(cstring) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_in(cstring) IS 'Reads and validates the text form of a bsi.';

CREATE FUNCTION bsi_out(bsi) RETURNS cstring AS 'MODULE_PATHNAME', 'bk_bsi_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_out(bsi) IS 'Prints the stored format as hex.';

CREATE FUNCTION bsi_recv(internal) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_recv(internal) IS 'Reads and validates the stored format.';

CREATE FUNCTION bsi_send(bsi) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_bsi_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_send(bsi) IS 'Writes the stored format.';

CREATE TYPE bsi (
    INPUT = bsi_in, OUTPUT = bsi_out, RECEIVE = bsi_recv, SEND = bsi_send,
    INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external
);

CREATE FUNCTION bsi(bytea) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi(bytea) IS 'Validates bytes in the stored format.';

CREATE CAST (bytea AS bsi) WITH FUNCTION bsi(bytea);
CREATE CAST (bsi AS bytea) WITHOUT FUNCTION;
CREATE TYPE bsi64;

CREATE FUNCTION bsi64_in(cstring) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi64_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_in(cstring) IS 'Reads and validates the text form of a bsi64.';

CREATE FUNCTION bsi64_out(bsi64) RETURNS cstring AS 'MODULE_PATHNAME', 'bk_bsi_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_out(bsi64) IS 'Prints the stored format as hex.';

CREATE FUNCTION bsi64_recv(internal) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi64_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_recv(internal) IS 'Reads and validates the stored format.';

CREATE FUNCTION bsi64_send(bsi64) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_bsi_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_send(bsi64) IS 'Writes the stored format.';

CREATE TYPE bsi64 (
    INPUT = bsi64_in, OUTPUT = bsi64_out, RECEIVE = bsi64_recv, SEND = bsi64_send,
    INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external
);

CREATE FUNCTION bsi64(bytea) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi64_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64(bytea) IS 'Validates bytes in the stored format.';

CREATE CAST (bytea AS bsi64) WITH FUNCTION bsi64(bytea);
CREATE CAST (bsi64 AS bytea) WITHOUT FUNCTION;
CREATE TYPE bsi_partial;

CREATE FUNCTION bsi_partial_in(cstring) RETURNS bsi_partial AS 'MODULE_PATHNAME', 'bk_bsi_partial_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_partial_in(cstring) IS 'Reads and validates the text form of a bsi_partial.';

CREATE FUNCTION bsi_partial_out(bsi_partial) RETURNS cstring AS 'MODULE_PATHNAME', 'bk_bsi_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_partial_out(bsi_partial) IS 'Prints the stored format as hex.';

CREATE FUNCTION bsi_partial_recv(internal) RETURNS bsi_partial AS 'MODULE_PATHNAME', 'bk_bsi_partial_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_partial_recv(internal) IS 'Reads and validates the stored format.';

CREATE FUNCTION bsi_partial_send(bsi_partial) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_bsi_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_partial_send(bsi_partial) IS 'Writes the stored format.';

CREATE TYPE bsi_partial (
    INPUT = bsi_partial_in, OUTPUT = bsi_partial_out, RECEIVE = bsi_partial_recv, SEND = bsi_partial_send,
    INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external
);

CREATE FUNCTION bsi_partial(bytea) RETURNS bsi_partial AS 'MODULE_PATHNAME', 'bk_bsi_partial_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_partial(bytea) IS 'Validates bytes in the stored format.';

CREATE CAST (bytea AS bsi_partial) WITH FUNCTION bsi_partial(bytea);
CREATE CAST (bsi_partial AS bytea) WITHOUT FUNCTION;

COMMENT ON TYPE bsi IS 'A bit-sliced index: a map from 32-bit ids to bigint values.';
COMMENT ON TYPE bsi64 IS 'A bit-sliced index: a map from 64-bit ids to bigint values.';
COMMENT ON TYPE bsi_partial IS 'An unfinished bsi or bsi64, whose sums may pass bigint. Aggregates and rollups keep it.';

CREATE FUNCTION bsi64_from_bsi(bsi) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_other_width' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_from_bsi(bsi) IS 'Widens an index, keeping each id''s signed value.';

CREATE FUNCTION bsi64_to_bsi(bsi64) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_other_width' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_to_bsi(bsi64) IS 'Narrows an index whose ids all fit integer.';

CREATE CAST (bsi AS bsi64) WITH FUNCTION bsi64_from_bsi(bsi);
CREATE CAST (bsi64 AS bsi) WITH FUNCTION bsi64_to_bsi(bsi64);
CREATE FUNCTION bsi_plus(bsi, bsi) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_plus' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_plus(bsi, bsi) IS 'The sum of each id''s two values. A missing value counts as 0.';
CREATE OPERATOR + (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_plus);
CREATE FUNCTION bsi_minus(bsi, bsi) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_minus' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_minus(bsi, bsi) IS 'The difference of each id''s two values. A missing value counts as 0.';
CREATE OPERATOR - (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_minus);

CREATE FUNCTION bsi_and(bsi, roaringbitmap) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_and' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_and(bsi, roaringbitmap) IS 'The part of an index whose ids are in a bitmap.';
CREATE OPERATOR & (LEFTARG = bsi, RIGHTARG = roaringbitmap, FUNCTION = bsi_and);
CREATE FUNCTION bsi_andnot(bsi, roaringbitmap) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_andnot' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_andnot(bsi, roaringbitmap) IS 'The part of an index whose ids are outside a bitmap.';
CREATE OPERATOR - (LEFTARG = bsi, RIGHTARG = roaringbitmap, FUNCTION = bsi_andnot);

CREATE FUNCTION bsi_merge(old bsi, new bsi) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_merge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_merge(old bsi, new bsi) IS 'The ids of both indexes. An id that is in both takes its new value.';

CREATE FUNCTION bsi_equals(bsi, bsi) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_equals' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_equals(bsi, bsi) IS 'Whether two indexes have the same ids with the same values.';
CREATE OPERATOR = (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_equals, COMMUTATOR = =, NEGATOR = <>,
                   RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);

CREATE FUNCTION bsi_not_equals(bsi, bsi) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_not_equals' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_not_equals(bsi, bsi) IS 'Whether two indexes differ in an id or a value.';
CREATE OPERATOR <> (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_not_equals, COMMUTATOR = <>, NEGATOR = =,
                    RESTRICT = neqsel, JOIN = neqjoinsel);

-- A plain < would seem to compare the values.
CREATE FUNCTION bsi_order_lt(bsi, bsi) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_order_lt(bsi, bsi) IS 'B-tree support: the operator ~<~, in an order that says nothing about the values.';
CREATE OPERATOR ~<~ (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_order_lt, COMMUTATOR = ~>~,
                      NEGATOR = ~>=~, RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
CREATE FUNCTION bsi_order_le(bsi, bsi) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_order_le(bsi, bsi) IS 'B-tree support: the operator ~<=~, in an order that says nothing about the values.';
CREATE OPERATOR ~<=~ (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_order_le, COMMUTATOR = ~>=~,
                      NEGATOR = ~>~, RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
CREATE FUNCTION bsi_order_gt(bsi, bsi) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_order_gt(bsi, bsi) IS 'B-tree support: the operator ~>~, in an order that says nothing about the values.';
CREATE OPERATOR ~>~ (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_order_gt, COMMUTATOR = ~<~,
                      NEGATOR = ~<=~, RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
CREATE FUNCTION bsi_order_ge(bsi, bsi) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_order_ge(bsi, bsi) IS 'B-tree support: the operator ~>=~, in an order that says nothing about the values.';
CREATE OPERATOR ~>=~ (LEFTARG = bsi, RIGHTARG = bsi, FUNCTION = bsi_order_ge, COMMUTATOR = ~<=~,
                      NEGATOR = ~<~, RESTRICT = scalargesel, JOIN = scalargejoinsel);

CREATE FUNCTION bsi_cmp(bsi, bsi) RETURNS integer AS 'MODULE_PATHNAME', 'bk_bsi_cmp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_cmp(bsi, bsi) IS 'B-tree support: orders indexes by their size, and then by their bytes.';

CREATE OPERATOR CLASS bsi_ops DEFAULT FOR TYPE bsi USING btree AS
    OPERATOR 1 ~<~, OPERATOR 2 ~<=~, OPERATOR 3 =, OPERATOR 4 ~>=~, OPERATOR 5 ~>~,
    FUNCTION 1 bsi_cmp(bsi, bsi);

CREATE FUNCTION bsi_hash(bsi) RETURNS integer AS 'MODULE_PATHNAME', 'bk_bsi_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_hash(bsi) IS 'Hash support: hashes an index by its ids and values.';

CREATE FUNCTION bsi_hash_extended(bsi, bigint) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_hash_extended' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_hash_extended(bsi, bigint) IS 'Hash support: hashes an index by its ids and values, with a seed.';

CREATE OPERATOR CLASS bsi_ops DEFAULT FOR TYPE bsi USING hash AS
    OPERATOR 1 =, FUNCTION 1 bsi_hash(bsi), FUNCTION 2 bsi_hash_extended(bsi, bigint);
CREATE FUNCTION bsi64_plus(bsi64, bsi64) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_plus' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_plus(bsi64, bsi64) IS 'The sum of each id''s two values. A missing value counts as 0.';
CREATE OPERATOR + (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_plus);
CREATE FUNCTION bsi64_minus(bsi64, bsi64) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_minus' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_minus(bsi64, bsi64) IS 'The difference of each id''s two values. A missing value counts as 0.';
CREATE OPERATOR - (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_minus);

CREATE FUNCTION bsi64_and(bsi64, roaringbitmap64) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_and' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_and(bsi64, roaringbitmap64) IS 'The part of an index whose ids are in a bitmap.';
CREATE OPERATOR & (LEFTARG = bsi64, RIGHTARG = roaringbitmap64, FUNCTION = bsi64_and);
CREATE FUNCTION bsi64_andnot(bsi64, roaringbitmap64) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_andnot' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_andnot(bsi64, roaringbitmap64) IS 'The part of an index whose ids are outside a bitmap.';
CREATE OPERATOR - (LEFTARG = bsi64, RIGHTARG = roaringbitmap64, FUNCTION = bsi64_andnot);

CREATE FUNCTION bsi64_merge(old bsi64, new bsi64) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_merge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_merge(old bsi64, new bsi64) IS 'The ids of both indexes. An id that is in both takes its new value.';

CREATE FUNCTION bsi64_equals(bsi64, bsi64) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_equals' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_equals(bsi64, bsi64) IS 'Whether two indexes have the same ids with the same values.';
CREATE OPERATOR = (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_equals, COMMUTATOR = =, NEGATOR = <>,
                   RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);

CREATE FUNCTION bsi64_not_equals(bsi64, bsi64) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_not_equals' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_not_equals(bsi64, bsi64) IS 'Whether two indexes differ in an id or a value.';
CREATE OPERATOR <> (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_not_equals, COMMUTATOR = <>, NEGATOR = =,
                    RESTRICT = neqsel, JOIN = neqjoinsel);

-- A plain < would seem to compare the values.
CREATE FUNCTION bsi64_order_lt(bsi64, bsi64) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_order_lt(bsi64, bsi64) IS 'B-tree support: the operator ~<~, in an order that says nothing about the values.';
CREATE OPERATOR ~<~ (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_order_lt, COMMUTATOR = ~>~,
                      NEGATOR = ~>=~, RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
CREATE FUNCTION bsi64_order_le(bsi64, bsi64) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_order_le(bsi64, bsi64) IS 'B-tree support: the operator ~<=~, in an order that says nothing about the values.';
CREATE OPERATOR ~<=~ (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_order_le, COMMUTATOR = ~>=~,
                      NEGATOR = ~>~, RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
CREATE FUNCTION bsi64_order_gt(bsi64, bsi64) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_order_gt(bsi64, bsi64) IS 'B-tree support: the operator ~>~, in an order that says nothing about the values.';
CREATE OPERATOR ~>~ (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_order_gt, COMMUTATOR = ~<~,
                      NEGATOR = ~<=~, RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
CREATE FUNCTION bsi64_order_ge(bsi64, bsi64) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_order_ge(bsi64, bsi64) IS 'B-tree support: the operator ~>=~, in an order that says nothing about the values.';
CREATE OPERATOR ~>=~ (LEFTARG = bsi64, RIGHTARG = bsi64, FUNCTION = bsi64_order_ge, COMMUTATOR = ~<=~,
                      NEGATOR = ~<~, RESTRICT = scalargesel, JOIN = scalargejoinsel);

CREATE FUNCTION bsi64_cmp(bsi64, bsi64) RETURNS integer AS 'MODULE_PATHNAME', 'bk_bsi_cmp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_cmp(bsi64, bsi64) IS 'B-tree support: orders indexes by their size, and then by their bytes.';

CREATE OPERATOR CLASS bsi64_ops DEFAULT FOR TYPE bsi64 USING btree AS
    OPERATOR 1 ~<~, OPERATOR 2 ~<=~, OPERATOR 3 =, OPERATOR 4 ~>=~, OPERATOR 5 ~>~,
    FUNCTION 1 bsi64_cmp(bsi64, bsi64);

CREATE FUNCTION bsi64_hash(bsi64) RETURNS integer AS 'MODULE_PATHNAME', 'bk_bsi_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_hash(bsi64) IS 'Hash support: hashes an index by its ids and values.';

CREATE FUNCTION bsi64_hash_extended(bsi64, bigint) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_hash_extended' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_hash_extended(bsi64, bigint) IS 'Hash support: hashes an index by its ids and values, with a seed.';

CREATE OPERATOR CLASS bsi64_ops DEFAULT FOR TYPE bsi64 USING hash AS
    OPERATOR 1 =, FUNCTION 1 bsi64_hash(bsi64), FUNCTION 2 bsi64_hash_extended(bsi64, bigint);
CREATE FUNCTION bsi_get(b bsi, id bigint) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_get' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_get(b bsi, id bigint) IS 'The value of an id, or NULL if the id is absent.';

CREATE FUNCTION bsi_ids(b bsi) RETURNS roaringbitmap AS 'MODULE_PATHNAME', 'bk_bsi_to_ids' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_ids(b bsi) IS 'The ids that have a value.';

CREATE FUNCTION bsi_cardinality(b bsi) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_cardinality' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_cardinality(b bsi) IS 'The number of ids that have a value.';
CREATE OPERATOR # (RIGHTARG = bsi, FUNCTION = bsi_cardinality);

CREATE FUNCTION bsi_iterate_support(internal) RETURNS internal AS 'MODULE_PATHNAME', 'bk_bsi_iterate_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_iterate_support(internal) IS 'Planner support: the number of rows that bsi_iterate returns.';

CREATE FUNCTION bsi_iterate(b bsi) RETURNS TABLE (id bigint, value bigint)
    AS 'MODULE_PATHNAME', 'bk_bsi_iterate' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT bsi_iterate_support;
COMMENT ON FUNCTION bsi_iterate(b bsi) IS 'The ids in unsigned order, with their values, as rows.';

CREATE FUNCTION bsi_eq(b bsi, value bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_eq(b bsi, value bigint) IS 'The ids whose value is = the given one.';
CREATE FUNCTION bsi_ne(b bsi, value bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_ne' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_ne(b bsi, value bigint) IS 'The ids whose value is <> the given one.';
CREATE FUNCTION bsi_lt(b bsi, value bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_lt(b bsi, value bigint) IS 'The ids whose value is < the given one.';
CREATE FUNCTION bsi_le(b bsi, value bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_le(b bsi, value bigint) IS 'The ids whose value is <= the given one.';
CREATE FUNCTION bsi_gt(b bsi, value bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_gt(b bsi, value bigint) IS 'The ids whose value is > the given one.';
CREATE FUNCTION bsi_ge(b bsi, value bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_ge(b bsi, value bigint) IS 'The ids whose value is >= the given one.';

CREATE FUNCTION bsi_range(b bsi, low bigint, high bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_range' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_range(b bsi, low bigint, high bigint) IS 'The ids whose value is at least low, and less than high.';

CREATE FUNCTION bsi_sum(b bsi) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_sum' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_sum(b bsi) IS 'The sum of the values, or NULL if there are none.';

CREATE FUNCTION bsi_sum(b bsi, audience roaringbitmap) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_sum' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_sum(b bsi, audience roaringbitmap) IS 'The sum of an audience''s values, or NULL if it has none.';
CREATE FUNCTION bsi_avg(b bsi) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_avg' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_avg(b bsi) IS 'The mean of the values, or NULL if there are none.';

CREATE FUNCTION bsi_avg(b bsi, audience roaringbitmap) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_avg' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_avg(b bsi, audience roaringbitmap) IS 'The mean of an audience''s values, or NULL if it has none.';
CREATE FUNCTION bsi_min(b bsi) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_min(b bsi) IS 'The least of the values, or NULL if there are none.';

CREATE FUNCTION bsi_min(b bsi, audience roaringbitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_min(b bsi, audience roaringbitmap) IS 'The least of an audience''s values, or NULL if it has none.';
CREATE FUNCTION bsi_max(b bsi) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_max(b bsi) IS 'The greatest of the values, or NULL if there are none.';

CREATE FUNCTION bsi_max(b bsi, audience roaringbitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_max(b bsi, audience roaringbitmap) IS 'The greatest of an audience''s values, or NULL if it has none.';

CREATE FUNCTION bsi_quantile(b bsi, fraction float8) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_quantile' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_quantile(b bsi, fraction float8) IS 'The value that percentile_disc would give.';

CREATE FUNCTION bsi_quantile(b bsi, fraction float8, audience roaringbitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_quantile' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_quantile(b bsi, fraction float8, audience roaringbitmap) IS 'The value that percentile_disc would give for an audience.';

CREATE FUNCTION bsi_histogram(b bsi, bounds bigint[]) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bsi_histogram' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_histogram(b bsi, bounds bigint[]) IS 'How many values width_bucket would put in each bucket.';

CREATE FUNCTION bsi_histogram(b bsi, bounds bigint[], audience roaringbitmap) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bsi_histogram' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_histogram(b bsi, bounds bigint[], audience roaringbitmap) IS 'How many of an audience''s values width_bucket would put in each bucket.';

CREATE FUNCTION bsi_top(b bsi, k bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_top' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_top(b bsi, k bigint) IS 'The k ids with the greatest values. Ties go to the id that comes first in unsigned order.';

CREATE FUNCTION bsi_top(b bsi, k bigint, audience roaringbitmap) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_top' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_top(b bsi, k bigint, audience roaringbitmap) IS 'The k ids of an audience with the greatest values. Ties go to the id that comes first in unsigned order.';
CREATE FUNCTION bsi_bottom(b bsi, k bigint) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_bottom(b bsi, k bigint) IS 'The k ids with the least values. Ties go to the id that comes first in unsigned order.';

CREATE FUNCTION bsi_bottom(b bsi, k bigint, audience roaringbitmap) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_bottom(b bsi, k bigint, audience roaringbitmap) IS 'The k ids of an audience with the least values. Ties go to the id that comes first in unsigned order.';
CREATE FUNCTION bsi64_get(b bsi64, id bigint) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi64_get' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_get(b bsi64, id bigint) IS 'The value of an id, or NULL if the id is absent.';

CREATE FUNCTION bsi64_ids(b bsi64) RETURNS roaringbitmap64 AS 'MODULE_PATHNAME', 'bk_bsi64_to_ids' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_ids(b bsi64) IS 'The ids that have a value.';

CREATE FUNCTION bsi64_cardinality(b bsi64) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_cardinality' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_cardinality(b bsi64) IS 'The number of ids that have a value.';
CREATE OPERATOR # (RIGHTARG = bsi64, FUNCTION = bsi64_cardinality);

CREATE FUNCTION bsi64_iterate_support(internal) RETURNS internal AS 'MODULE_PATHNAME', 'bk_bsi_iterate_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_iterate_support(internal) IS 'Planner support: the number of rows that bsi64_iterate returns.';

CREATE FUNCTION bsi64_iterate(b bsi64) RETURNS TABLE (id bigint, value bigint)
    AS 'MODULE_PATHNAME', 'bk_bsi_iterate' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT bsi64_iterate_support;
COMMENT ON FUNCTION bsi64_iterate(b bsi64) IS 'The ids in unsigned order, with their values, as rows.';

CREATE FUNCTION bsi64_eq(b bsi64, value bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_eq(b bsi64, value bigint) IS 'The ids whose value is = the given one.';
CREATE FUNCTION bsi64_ne(b bsi64, value bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_ne' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_ne(b bsi64, value bigint) IS 'The ids whose value is <> the given one.';
CREATE FUNCTION bsi64_lt(b bsi64, value bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_lt(b bsi64, value bigint) IS 'The ids whose value is < the given one.';
CREATE FUNCTION bsi64_le(b bsi64, value bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_le(b bsi64, value bigint) IS 'The ids whose value is <= the given one.';
CREATE FUNCTION bsi64_gt(b bsi64, value bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_gt(b bsi64, value bigint) IS 'The ids whose value is > the given one.';
CREATE FUNCTION bsi64_ge(b bsi64, value bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_ge(b bsi64, value bigint) IS 'The ids whose value is >= the given one.';

CREATE FUNCTION bsi64_range(b bsi64, low bigint, high bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_range' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_range(b bsi64, low bigint, high bigint) IS 'The ids whose value is at least low, and less than high.';

CREATE FUNCTION bsi64_sum(b bsi64) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_sum' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_sum(b bsi64) IS 'The sum of the values, or NULL if there are none.';

CREATE FUNCTION bsi64_sum(b bsi64, audience roaringbitmap64) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_sum' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_sum(b bsi64, audience roaringbitmap64) IS 'The sum of an audience''s values, or NULL if it has none.';
CREATE FUNCTION bsi64_avg(b bsi64) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_avg' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_avg(b bsi64) IS 'The mean of the values, or NULL if there are none.';

CREATE FUNCTION bsi64_avg(b bsi64, audience roaringbitmap64) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bsi_avg' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_avg(b bsi64, audience roaringbitmap64) IS 'The mean of an audience''s values, or NULL if it has none.';
CREATE FUNCTION bsi64_min(b bsi64) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_min(b bsi64) IS 'The least of the values, or NULL if there are none.';

CREATE FUNCTION bsi64_min(b bsi64, audience roaringbitmap64) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_min(b bsi64, audience roaringbitmap64) IS 'The least of an audience''s values, or NULL if it has none.';
CREATE FUNCTION bsi64_max(b bsi64) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_max(b bsi64) IS 'The greatest of the values, or NULL if there are none.';

CREATE FUNCTION bsi64_max(b bsi64, audience roaringbitmap64) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_max(b bsi64, audience roaringbitmap64) IS 'The greatest of an audience''s values, or NULL if it has none.';

CREATE FUNCTION bsi64_quantile(b bsi64, fraction float8) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_quantile' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_quantile(b bsi64, fraction float8) IS 'The value that percentile_disc would give.';

CREATE FUNCTION bsi64_quantile(b bsi64, fraction float8, audience roaringbitmap64) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_quantile' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_quantile(b bsi64, fraction float8, audience roaringbitmap64) IS 'The value that percentile_disc would give for an audience.';

CREATE FUNCTION bsi64_histogram(b bsi64, bounds bigint[]) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bsi_histogram' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_histogram(b bsi64, bounds bigint[]) IS 'How many values width_bucket would put in each bucket.';

CREATE FUNCTION bsi64_histogram(b bsi64, bounds bigint[], audience roaringbitmap64) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bsi_histogram' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_histogram(b bsi64, bounds bigint[], audience roaringbitmap64) IS 'How many of an audience''s values width_bucket would put in each bucket.';

CREATE FUNCTION bsi64_top(b bsi64, k bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_top' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_top(b bsi64, k bigint) IS 'The k ids with the greatest values. Ties go to the id that comes first in unsigned order.';

CREATE FUNCTION bsi64_top(b bsi64, k bigint, audience roaringbitmap64) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_top' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_top(b bsi64, k bigint, audience roaringbitmap64) IS 'The k ids of an audience with the greatest values. Ties go to the id that comes first in unsigned order.';
CREATE FUNCTION bsi64_bottom(b bsi64, k bigint) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_bottom(b bsi64, k bigint) IS 'The k ids with the least values. Ties go to the id that comes first in unsigned order.';

CREATE FUNCTION bsi64_bottom(b bsi64, k bigint, audience roaringbitmap64) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi64_bottom(b bsi64, k bigint, audience roaringbitmap64) IS 'The k ids of an audience with the least values. Ties go to the id that comes first in unsigned order.';
CREATE FUNCTION bsi_sum_combine(bsi_partial, bsi_partial) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_sum_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_sum_combine(bsi_partial, bsi_partial) IS 'Aggregate support: merges two states of bsi_sum_agg or bsi64_sum_agg.';
CREATE FUNCTION bsi_min_combine(bsi_partial, bsi_partial) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_min_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_min_combine(bsi_partial, bsi_partial) IS 'Aggregate support: merges two states of bsi_min_agg or bsi64_min_agg.';
CREATE FUNCTION bsi_max_combine(bsi_partial, bsi_partial) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_max_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_max_combine(bsi_partial, bsi_partial) IS 'Aggregate support: merges two states of bsi_max_agg or bsi64_max_agg.';

CREATE FUNCTION bsi_partial_final(bsi_partial) RETURNS bsi_partial AS 'MODULE_PATHNAME', 'bk_bsi_partial_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_partial_final(bsi_partial) IS 'Aggregate support: the state as a value that can be stored, whatever the size of its sums.';

CREATE FUNCTION bsi_agg_final(bsi_partial) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_agg_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_agg_final(bsi_partial) IS 'Aggregate support: the state as an index, if its values fit bigint.';

CREATE FUNCTION bsi_window_pop(internal, bsi) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_window_pop(internal, bsi) IS 'Aggregate support: takes the oldest row out of a moving frame.';
CREATE FUNCTION bsi_window_pop(internal, roaringbitmap) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_window_pop(internal, roaringbitmap) IS 'Aggregate support: takes the oldest row out of a moving frame.';

CREATE FUNCTION bsi_window_final(internal) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_window_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_window_final(internal) IS 'Aggregate support: the index of a moving frame.';

CREATE FUNCTION bsi_sum_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_sum_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_sum_trans(bsi_partial, bigint, bigint) IS 'Aggregate support: adds an id and its value to the state.';

CREATE AGGREGATE bsi_sum_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_sum_agg(id bigint, value bigint) IS 'An index of the sum of each id''s values. Rows with a NULL are skipped.';

CREATE FUNCTION bsi_sum_trans(bsi_partial, bsi) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_sum_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_sum_trans(bsi_partial, bsi) IS 'Aggregate support: adds an index to the state.';

CREATE FUNCTION bsi_sum_window_push(internal, bsi) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_sum_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_sum_window_push(internal, bsi) IS 'Aggregate support: adds an index to a moving frame.';

CREATE AGGREGATE bsi_sum_agg(bsi) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_agg_final,
    MSTYPE = internal, MSFUNC = bsi_sum_window_push, MINVFUNC = bsi_window_pop,
    MFINALFUNC = bsi_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_sum_agg(bsi) IS 'An index of the sum of each id''s values in the non-NULL inputs.';
CREATE FUNCTION bsi_min_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_min_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_min_trans(bsi_partial, bigint, bigint) IS 'Aggregate support: adds an id and its value to the state.';

CREATE AGGREGATE bsi_min_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi_min_trans, COMBINEFUNC = bsi_min_combine,
    FINALFUNC = bsi_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_min_agg(id bigint, value bigint) IS 'An index of the least of each id''s values. Rows with a NULL are skipped.';

CREATE FUNCTION bsi_min_trans(bsi_partial, bsi) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_min_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_min_trans(bsi_partial, bsi) IS 'Aggregate support: adds an index to the state.';

CREATE FUNCTION bsi_min_window_push(internal, bsi) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_min_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_min_window_push(internal, bsi) IS 'Aggregate support: adds an index to a moving frame.';

CREATE AGGREGATE bsi_min_agg(bsi) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi_min_trans, COMBINEFUNC = bsi_min_combine,
    FINALFUNC = bsi_agg_final,
    MSTYPE = internal, MSFUNC = bsi_min_window_push, MINVFUNC = bsi_window_pop,
    MFINALFUNC = bsi_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_min_agg(bsi) IS 'An index of the least of each id''s values in the non-NULL inputs.';
CREATE FUNCTION bsi_max_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_max_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_max_trans(bsi_partial, bigint, bigint) IS 'Aggregate support: adds an id and its value to the state.';

CREATE AGGREGATE bsi_max_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi_max_trans, COMBINEFUNC = bsi_max_combine,
    FINALFUNC = bsi_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_max_agg(id bigint, value bigint) IS 'An index of the greatest of each id''s values. Rows with a NULL are skipped.';

CREATE FUNCTION bsi_max_trans(bsi_partial, bsi) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_max_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_max_trans(bsi_partial, bsi) IS 'Aggregate support: adds an index to the state.';

CREATE FUNCTION bsi_max_window_push(internal, bsi) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_max_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_max_window_push(internal, bsi) IS 'Aggregate support: adds an index to a moving frame.';

CREATE AGGREGATE bsi_max_agg(bsi) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi_max_trans, COMBINEFUNC = bsi_max_combine,
    FINALFUNC = bsi_agg_final,
    MSTYPE = internal, MSFUNC = bsi_max_window_push, MINVFUNC = bsi_window_pop,
    MFINALFUNC = bsi_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_max_agg(bsi) IS 'An index of the greatest of each id''s values in the non-NULL inputs.';

CREATE FUNCTION bsi_count_trans(bsi_partial, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_count_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_count_trans(bsi_partial, bigint) IS 'Aggregate support: counts a row for its id.';

CREATE AGGREGATE bsi_count_agg(id bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi_count_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_count_agg(id bigint) IS 'An index of how many rows each non-NULL id has.';

CREATE FUNCTION bsi_tally_trans(bsi_partial, roaringbitmap) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_tally_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_tally_trans(bsi_partial, roaringbitmap) IS 'Aggregate support: counts a bitmap for each of its members.';

CREATE FUNCTION bsi_tally_window_push(internal, roaringbitmap) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_tally_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_tally_window_push(internal, roaringbitmap) IS 'Aggregate support: adds a bitmap to a moving frame.';

CREATE AGGREGATE bsi_tally_agg(roaringbitmap) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi_tally_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_agg_final,
    MSTYPE = internal, MSFUNC = bsi_tally_window_push, MINVFUNC = bsi_window_pop,
    MFINALFUNC = bsi_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_tally_agg(roaringbitmap) IS 'An index of how many of the non-NULL bitmaps each id is in.';
CREATE FUNCTION bsi64_agg_final(bsi_partial) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi64_agg_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_agg_final(bsi_partial) IS 'Aggregate support: the state as an index, if its values fit bigint.';

CREATE FUNCTION bsi64_window_pop(internal, bsi64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_window_pop(internal, bsi64) IS 'Aggregate support: takes the oldest row out of a moving frame.';
CREATE FUNCTION bsi64_window_pop(internal, roaringbitmap64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_window_pop(internal, roaringbitmap64) IS 'Aggregate support: takes the oldest row out of a moving frame.';

CREATE FUNCTION bsi64_window_final(internal) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_window_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_window_final(internal) IS 'Aggregate support: the index of a moving frame.';

CREATE FUNCTION bsi64_sum_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi64_sum_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_sum_trans(bsi_partial, bigint, bigint) IS 'Aggregate support: adds an id and its value to the state.';

CREATE AGGREGATE bsi64_sum_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi64_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi64_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_sum_agg(id bigint, value bigint) IS 'An index of the sum of each id''s values. Rows with a NULL are skipped.';

CREATE FUNCTION bsi64_sum_trans(bsi_partial, bsi64) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_sum_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_sum_trans(bsi_partial, bsi64) IS 'Aggregate support: adds an index to the state.';

CREATE FUNCTION bsi64_sum_window_push(internal, bsi64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_sum_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_sum_window_push(internal, bsi64) IS 'Aggregate support: adds an index to a moving frame.';

CREATE AGGREGATE bsi64_sum_agg(bsi64) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi64_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi64_agg_final,
    MSTYPE = internal, MSFUNC = bsi64_sum_window_push, MINVFUNC = bsi64_window_pop,
    MFINALFUNC = bsi64_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_sum_agg(bsi64) IS 'An index of the sum of each id''s values in the non-NULL inputs.';
CREATE FUNCTION bsi64_min_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi64_min_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_min_trans(bsi_partial, bigint, bigint) IS 'Aggregate support: adds an id and its value to the state.';

CREATE AGGREGATE bsi64_min_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi64_min_trans, COMBINEFUNC = bsi_min_combine,
    FINALFUNC = bsi64_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_min_agg(id bigint, value bigint) IS 'An index of the least of each id''s values. Rows with a NULL are skipped.';

CREATE FUNCTION bsi64_min_trans(bsi_partial, bsi64) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_min_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_min_trans(bsi_partial, bsi64) IS 'Aggregate support: adds an index to the state.';

CREATE FUNCTION bsi64_min_window_push(internal, bsi64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_min_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_min_window_push(internal, bsi64) IS 'Aggregate support: adds an index to a moving frame.';

CREATE AGGREGATE bsi64_min_agg(bsi64) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi64_min_trans, COMBINEFUNC = bsi_min_combine,
    FINALFUNC = bsi64_agg_final,
    MSTYPE = internal, MSFUNC = bsi64_min_window_push, MINVFUNC = bsi64_window_pop,
    MFINALFUNC = bsi64_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_min_agg(bsi64) IS 'An index of the least of each id''s values in the non-NULL inputs.';
CREATE FUNCTION bsi64_max_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi64_max_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_max_trans(bsi_partial, bigint, bigint) IS 'Aggregate support: adds an id and its value to the state.';

CREATE AGGREGATE bsi64_max_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi64_max_trans, COMBINEFUNC = bsi_max_combine,
    FINALFUNC = bsi64_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_max_agg(id bigint, value bigint) IS 'An index of the greatest of each id''s values. Rows with a NULL are skipped.';

CREATE FUNCTION bsi64_max_trans(bsi_partial, bsi64) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_max_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_max_trans(bsi_partial, bsi64) IS 'Aggregate support: adds an index to the state.';

CREATE FUNCTION bsi64_max_window_push(internal, bsi64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_max_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_max_window_push(internal, bsi64) IS 'Aggregate support: adds an index to a moving frame.';

CREATE AGGREGATE bsi64_max_agg(bsi64) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi64_max_trans, COMBINEFUNC = bsi_max_combine,
    FINALFUNC = bsi64_agg_final,
    MSTYPE = internal, MSFUNC = bsi64_max_window_push, MINVFUNC = bsi64_window_pop,
    MFINALFUNC = bsi64_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_max_agg(bsi64) IS 'An index of the greatest of each id''s values in the non-NULL inputs.';

CREATE FUNCTION bsi64_count_trans(bsi_partial, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi64_count_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_count_trans(bsi_partial, bigint) IS 'Aggregate support: counts a row for its id.';

CREATE AGGREGATE bsi64_count_agg(id bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = bsi64_count_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi64_agg_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_count_agg(id bigint) IS 'An index of how many rows each non-NULL id has.';

CREATE FUNCTION bsi64_tally_trans(bsi_partial, roaringbitmap64) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi64_tally_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_tally_trans(bsi_partial, roaringbitmap64) IS 'Aggregate support: counts a bitmap for each of its members.';

CREATE FUNCTION bsi64_tally_window_push(internal, roaringbitmap64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi64_tally_window_push' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi64_tally_window_push(internal, roaringbitmap64) IS 'Aggregate support: adds a bitmap to a moving frame.';

CREATE AGGREGATE bsi64_tally_agg(roaringbitmap64) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = bsi64_tally_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi64_agg_final,
    MSTYPE = internal, MSFUNC = bsi64_tally_window_push, MINVFUNC = bsi64_window_pop,
    MFINALFUNC = bsi64_window_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi64_tally_agg(roaringbitmap64) IS 'An index of how many of the non-NULL bitmaps each id is in.';
-- PARALLEL RESTRICTED, because the source may be a temporary table.

CREATE FUNCTION rb_segment(
    source regclass, expression text, as_of date DEFAULT current_date, missing_ok boolean DEFAULT false
) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb_segment' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
COMMENT ON FUNCTION rb_segment(     source regclass, expression text, as_of date, missing_ok boolean) IS 'The members for whom an expression of tags and day windows holds, read from a table or view.';
CREATE FUNCTION rb64_segment(
    source regclass, expression text, as_of date DEFAULT current_date, missing_ok boolean DEFAULT false
) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_rb64_segment' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
COMMENT ON FUNCTION rb64_segment(     source regclass, expression text, as_of date, missing_ok boolean) IS 'The members for whom an expression of tags and day windows holds, read from a table or view.';
CREATE FUNCTION rb_funnel_final(internal) RETURNS roaringbitmap[] AS 'MODULE_PATHNAME', 'bk_rb_funnel_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_final(internal) IS 'Aggregate support: finds how far each id got.';

CREATE FUNCTION rb_funnel_trans(internal, bigint, bigint, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_trans(internal, bigint, bigint, boolean[]) IS 'Aggregate support: records an event.';

CREATE FUNCTION rb_funnel_trans(internal, bigint, bigint, boolean[], bigint) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_trans(internal, bigint, bigint, boolean[], bigint) IS 'Aggregate support: records an event.';

CREATE AGGREGATE rb_funnel_agg(id bigint, at bigint, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb_funnel_trans, FINALFUNC = rb_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb_funnel_agg(id bigint, at bigint, steps boolean[]) IS 'For each step, the ids that did it and all the steps before it, in order.';

CREATE AGGREGATE rb_funnel_agg(id bigint, at bigint, steps boolean[], "within" bigint) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb_funnel_trans, FINALFUNC = rb_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb_funnel_agg(id bigint, at bigint, steps boolean[], "within" bigint) IS 'For each step, the ids that did it and all the steps before it, in order and within a time of the first.';
CREATE FUNCTION rb_funnel_trans(internal, bigint, timestamp, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_trans(internal, bigint, timestamp, boolean[]) IS 'Aggregate support: records an event.';

CREATE FUNCTION rb_funnel_trans(internal, bigint, timestamp, boolean[], interval) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_funnel_trans_interval' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_trans(internal, bigint, timestamp, boolean[], interval) IS 'Aggregate support: records an event.';

CREATE AGGREGATE rb_funnel_agg(id bigint, at timestamp, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb_funnel_trans, FINALFUNC = rb_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb_funnel_agg(id bigint, at timestamp, steps boolean[]) IS 'For each step, the ids that did it and all the steps before it, in order.';

CREATE AGGREGATE rb_funnel_agg(id bigint, at timestamp, steps boolean[], "within" interval) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb_funnel_trans, FINALFUNC = rb_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb_funnel_agg(id bigint, at timestamp, steps boolean[], "within" interval) IS 'For each step, the ids that did it and all the steps before it, in order and within a time of the first.';
CREATE FUNCTION rb_funnel_trans(internal, bigint, timestamptz, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_trans(internal, bigint, timestamptz, boolean[]) IS 'Aggregate support: records an event.';

CREATE FUNCTION rb_funnel_trans(internal, bigint, timestamptz, boolean[], interval) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb_funnel_trans_interval' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb_funnel_trans(internal, bigint, timestamptz, boolean[], interval) IS 'Aggregate support: records an event.';

CREATE AGGREGATE rb_funnel_agg(id bigint, at timestamptz, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb_funnel_trans, FINALFUNC = rb_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb_funnel_agg(id bigint, at timestamptz, steps boolean[]) IS 'For each step, the ids that did it and all the steps before it, in order.';

CREATE AGGREGATE rb_funnel_agg(id bigint, at timestamptz, steps boolean[], "within" interval) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb_funnel_trans, FINALFUNC = rb_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb_funnel_agg(id bigint, at timestamptz, steps boolean[], "within" interval) IS 'For each step, the ids that did it and all the steps before it, in order and within a time of the first.';
CREATE FUNCTION rb64_funnel_final(internal) RETURNS roaringbitmap64[] AS 'MODULE_PATHNAME', 'bk_rb64_funnel_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_final(internal) IS 'Aggregate support: finds how far each id got.';

CREATE FUNCTION rb64_funnel_trans(internal, bigint, bigint, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_trans(internal, bigint, bigint, boolean[]) IS 'Aggregate support: records an event.';

CREATE FUNCTION rb64_funnel_trans(internal, bigint, bigint, boolean[], bigint) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_trans(internal, bigint, bigint, boolean[], bigint) IS 'Aggregate support: records an event.';

CREATE AGGREGATE rb64_funnel_agg(id bigint, at bigint, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb64_funnel_trans, FINALFUNC = rb64_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb64_funnel_agg(id bigint, at bigint, steps boolean[]) IS 'For each step, the ids that did it and all the steps before it, in order.';

CREATE AGGREGATE rb64_funnel_agg(id bigint, at bigint, steps boolean[], "within" bigint) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb64_funnel_trans, FINALFUNC = rb64_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb64_funnel_agg(id bigint, at bigint, steps boolean[], "within" bigint) IS 'For each step, the ids that did it and all the steps before it, in order and within a time of the first.';
CREATE FUNCTION rb64_funnel_trans(internal, bigint, timestamp, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_trans(internal, bigint, timestamp, boolean[]) IS 'Aggregate support: records an event.';

CREATE FUNCTION rb64_funnel_trans(internal, bigint, timestamp, boolean[], interval) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_funnel_trans_interval' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_trans(internal, bigint, timestamp, boolean[], interval) IS 'Aggregate support: records an event.';

CREATE AGGREGATE rb64_funnel_agg(id bigint, at timestamp, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb64_funnel_trans, FINALFUNC = rb64_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb64_funnel_agg(id bigint, at timestamp, steps boolean[]) IS 'For each step, the ids that did it and all the steps before it, in order.';

CREATE AGGREGATE rb64_funnel_agg(id bigint, at timestamp, steps boolean[], "within" interval) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb64_funnel_trans, FINALFUNC = rb64_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb64_funnel_agg(id bigint, at timestamp, steps boolean[], "within" interval) IS 'For each step, the ids that did it and all the steps before it, in order and within a time of the first.';
CREATE FUNCTION rb64_funnel_trans(internal, bigint, timestamptz, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_funnel_trans' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_trans(internal, bigint, timestamptz, boolean[]) IS 'Aggregate support: records an event.';

CREATE FUNCTION rb64_funnel_trans(internal, bigint, timestamptz, boolean[], interval) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_rb64_funnel_trans_interval' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION rb64_funnel_trans(internal, bigint, timestamptz, boolean[], interval) IS 'Aggregate support: records an event.';

CREATE AGGREGATE rb64_funnel_agg(id bigint, at timestamptz, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb64_funnel_trans, FINALFUNC = rb64_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb64_funnel_agg(id bigint, at timestamptz, steps boolean[]) IS 'For each step, the ids that did it and all the steps before it, in order.';

CREATE AGGREGATE rb64_funnel_agg(id bigint, at timestamptz, steps boolean[], "within" interval) (
    STYPE = internal, SSPACE = 1152, SFUNC = rb64_funnel_trans, FINALFUNC = rb64_funnel_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE rb64_funnel_agg(id bigint, at timestamptz, steps boolean[], "within" interval) IS 'For each step, the ids that did it and all the steps before it, in order and within a time of the first.';
CREATE FUNCTION rb_venn(bitmaps roaringbitmap[]) RETURNS TABLE (sources integer[], members roaringbitmap)
    AS 'MODULE_PATHNAME', 'bk_rb_venn' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 30;
COMMENT ON FUNCTION rb_venn(bitmaps roaringbitmap[]) IS 'A row for each combination of the bitmaps that has members of its own, with their positions in the array.';
CREATE FUNCTION rb_group_elements_by_source(bitmaps roaringbitmap[]) RETURNS TABLE (sources integer[], members roaringbitmap)
    AS 'MODULE_PATHNAME', 'bk_rb_venn' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 30;
COMMENT ON FUNCTION rb_group_elements_by_source(bitmaps roaringbitmap[]) IS 'A row for each combination of the bitmaps that has members of its own, with their positions in the array.';

CREATE FUNCTION rb_split(bitmap roaringbitmap, weights float8[], salt text) RETURNS roaringbitmap[]
    AS 'MODULE_PATHNAME', 'bk_rb_split' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION rb_split(bitmap roaringbitmap, weights float8[], salt text) IS 'Divides the members into one bitmap for each weight, by a hash of the salt and the member.';
CREATE FUNCTION rb64_venn(bitmaps roaringbitmap64[]) RETURNS TABLE (sources integer[], members roaringbitmap64)
    AS 'MODULE_PATHNAME', 'bk_rb64_venn' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 30;
COMMENT ON FUNCTION rb64_venn(bitmaps roaringbitmap64[]) IS 'A row for each combination of the bitmaps that has members of its own, with their positions in the array.';
CREATE FUNCTION rb64_group_elements_by_source(bitmaps roaringbitmap64[]) RETURNS TABLE (sources integer[], members roaringbitmap64)
    AS 'MODULE_PATHNAME', 'bk_rb64_venn' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 30;
COMMENT ON FUNCTION rb64_group_elements_by_source(bitmaps roaringbitmap64[]) IS 'A row for each combination of the bitmaps that has members of its own, with their positions in the array.';

CREATE FUNCTION rb64_split(bitmap roaringbitmap64, weights float8[], salt text) RETURNS roaringbitmap64[]
    AS 'MODULE_PATHNAME', 'bk_rb64_split' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION rb64_split(bitmap roaringbitmap64, weights float8[], salt text) IS 'Divides the members into one bitmap for each weight, by a hash of the salt and the member.';
-- More key types for native sketches. With a form for numeric, a smallint or an integer could be
-- cast to that as well as to bigint, so each has a form of its own, which builds what bigint does.

CREATE FUNCTION hll_insert(sketch hll, key smallint) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_smallint' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key smallint) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys smallint[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_smallint' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys smallint[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, smallint, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_smallint' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, smallint, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key smallint, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key smallint, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';
CREATE FUNCTION hll_insert(sketch hll, key integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_integer' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key integer) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys integer[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_integer' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys integer[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, integer, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_integer' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, integer, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key integer, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key integer, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';
CREATE FUNCTION hll_insert(sketch hll, key date) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_date' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key date) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys date[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_date' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys date[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, date, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_date' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, date, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key date, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key date, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';
CREATE FUNCTION hll_insert(sketch hll, key timestamp) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key timestamp) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys timestamp[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys timestamp[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, timestamp, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, timestamp, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key timestamp, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key timestamp, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';
CREATE FUNCTION hll_insert(sketch hll, key timestamptz) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_timestamptz' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key timestamptz) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys timestamptz[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_timestamptz' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys timestamptz[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, timestamptz, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_timestamptz' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, timestamptz, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key timestamptz, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key timestamptz, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';
CREATE FUNCTION hll_insert(sketch hll, key numeric) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_numeric' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key numeric) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys numeric[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_numeric' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys numeric[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, numeric, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_numeric' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, numeric, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key numeric, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key numeric, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';
CREATE FUNCTION hll_insert(sketch hll, key inet) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_inet' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT bitkit_in_place_support;
COMMENT ON FUNCTION hll_insert(sketch hll, key inet) IS 'The sketch with a key added. A NULL key is skipped.';

CREATE FUNCTION hll_insert_many(sketch hll, keys inet[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_inet' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_insert_many(sketch hll, keys inet[]) IS 'The sketch with an array''s keys added. NULLs are skipped.';

CREATE FUNCTION hll_agg_step(hll, inet, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_inet' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, inet, integer) IS 'Aggregate support: adds a key to a state of 2^log2m registers.';

CREATE AGGREGATE hll_agg(key inet, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key inet, log2m integer) IS 'A native sketch of the keys, with 2^log2m registers.';

CREATE FUNCTION hll_agg_step(hll, smallint) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_smallint' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, smallint) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key smallint) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key smallint) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_integer' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, integer) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key integer) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, date) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_date' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, date) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key date) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key date) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, timestamp) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, timestamp) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key timestamp) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key timestamp) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, timestamptz) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_timestamptz' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, timestamptz) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key timestamptz) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key timestamptz) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, numeric) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_numeric' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, numeric) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key numeric) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key numeric) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, inet) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_inet' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, inet) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key inet) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key inet) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';
CREATE FUNCTION hll_agg_step(hll, record) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_record' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_agg_step(hll, record) IS 'Aggregate support: adds a key to the state.';

CREATE AGGREGATE approx_count_distinct(key record) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE approx_count_distinct(key record) IS 'About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.';

-- Rows have no stable encoding, so no sketch of them can be stored.
CREATE AGGREGATE hll_agg(key smallint) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key smallint) IS 'A native sketch of the keys, with 0.81% standard error.';
CREATE AGGREGATE hll_agg(key integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key integer) IS 'A native sketch of the keys, with 0.81% standard error.';
CREATE AGGREGATE hll_agg(key date) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key date) IS 'A native sketch of the keys, with 0.81% standard error.';
CREATE AGGREGATE hll_agg(key timestamp) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key timestamp) IS 'A native sketch of the keys, with 0.81% standard error.';
CREATE AGGREGATE hll_agg(key timestamptz) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key timestamptz) IS 'A native sketch of the keys, with 0.81% standard error.';
CREATE AGGREGATE hll_agg(key numeric) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key numeric) IS 'A native sketch of the keys, with 0.81% standard error.';
CREATE AGGREGATE hll_agg(key inet) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE hll_agg(key inet) IS 'A native sketch of the keys, with 0.81% standard error.';

ALTER FUNCTION hll_insert(hll, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION hll_insert(hll, text) SUPPORT bitkit_in_place_support;
ALTER FUNCTION hll_insert(hll, uuid) SUPPORT bitkit_in_place_support;
ALTER FUNCTION hll_insert(hll, bytea) SUPPORT bitkit_in_place_support;
CREATE FUNCTION hll_add_many(sketch hll, hashes hll_hashval[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_add_hashvals' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hll_add_many(sketch hll, hashes hll_hashval[]) IS 'The version-1 sketch with an array''s hashes added. NULLs are skipped.';

CREATE FUNCTION hll_fold(sketch hll, log2m integer, regwidth integer, expthresh bigint, sparseon integer)
    RETURNS hll AS 'MODULE_PATHNAME', 'bk_hll_fold_to_parameters' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION hll_fold(sketch hll, log2m integer, regwidth integer, expthresh bigint, sparseon integer) IS 'The version-1 sketch with other parameters, of which log2m and regwidth can only be lowered.';

ALTER FUNCTION hll_add(hll, hll_hashval) SUPPORT bitkit_in_place_support;
ALTER FUNCTION hll_add_rev(hll_hashval, hll) SUPPORT bitkit_in_place_support;

-- These read the session's default parameters or bitkit.hll_max_sparse. So do hll_empty and the
-- functions that return a sketch, which stay IMMUTABLE since indexes and generated columns use them.
ALTER FUNCTION hll_typmod_in(cstring[]) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval, integer) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval, integer, integer) STABLE;
ALTER FUNCTION hll_add_step(hll, hll_hashval, integer, integer, bigint) STABLE;
ALTER FUNCTION hll_add_trans0(internal, hll_hashval) STABLE;
ALTER FUNCTION hll_add_trans1(internal, hll_hashval, integer) STABLE;
ALTER FUNCTION hll_add_trans2(internal, hll_hashval, integer, integer) STABLE;
ALTER FUNCTION hll_add_trans3(internal, hll_hashval, integer, integer, bigint) STABLE;
ALTER FUNCTION hll_pack(internal) STABLE;
ALTER FUNCTION hll_serialize(internal) STABLE;
ALTER FUNCTION hll_window_final(internal) STABLE;
CREATE FUNCTION bloom_import(bytes bytea, format text, key_type regtype) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_import' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_import(bytes bytea, format text, key_type regtype) IS 'Reads a Bloom filter that another program built, in format parquet or guava, with keys of this type.';

CREATE FUNCTION bloom_export(filter bloom, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bloom_export' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_export(filter bloom, format text) IS 'Writes an imported Bloom filter back in the format that it came from.';

ALTER FUNCTION bloom_add(bloom, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(bloom, bigint[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(counting_bloom, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(counting_bloom, bigint[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove(counting_bloom, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove_many(counting_bloom, bigint[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(bloom, text) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(bloom, text[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(counting_bloom, text) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(counting_bloom, text[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove(counting_bloom, text) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove_many(counting_bloom, text[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(bloom, uuid) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(bloom, uuid[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(counting_bloom, uuid) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(counting_bloom, uuid[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove(counting_bloom, uuid) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove_many(counting_bloom, uuid[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(bloom, bytea) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(bloom, bytea[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add(counting_bloom, bytea) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_add_many(counting_bloom, bytea[]) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove(counting_bloom, bytea) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_remove_many(counting_bloom, bytea[]) SUPPORT bitkit_in_place_support;
CREATE FUNCTION bloom_table_contains_many(name regclass, keys bigint[]) RETURNS boolean[]
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_many_bigint' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000;
COMMENT ON FUNCTION bloom_table_contains_many(name regclass, keys bigint[]) IS 'For each key of an array, in its place: false if it is absent from a filter table, true if it may be present.';
CREATE FUNCTION bloom_table_contains_many(name regclass, keys text[]) RETURNS boolean[]
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_many_text' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000;
COMMENT ON FUNCTION bloom_table_contains_many(name regclass, keys text[]) IS 'For each key of an array, in its place: false if it is absent from a filter table, true if it may be present.';
CREATE FUNCTION bloom_table_contains_many(name regclass, keys uuid[]) RETURNS boolean[]
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_many_uuid' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000;
COMMENT ON FUNCTION bloom_table_contains_many(name regclass, keys uuid[]) IS 'For each key of an array, in its place: false if it is absent from a filter table, true if it may be present.';
CREATE FUNCTION bloom_table_contains_many(name regclass, keys bytea[]) RETURNS boolean[]
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_many_bytea' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000;
COMMENT ON FUNCTION bloom_table_contains_many(name regclass, keys bytea[]) IS 'For each key of an array, in its place: false if it is absent from a filter table, true if it may be present.';
CREATE FUNCTION bitset_from_bytes(bytea) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_bytes' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitset_from_bytes(bytea) IS 'The positions of the set bits, in the order of set_bit and of Java''s BitSet: lowest bit first.';

CREATE FUNCTION bitset_to_bytes(bitset) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bitset_to_bytes' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitset_to_bytes(bitset) IS 'The bytes in which get_bit, or Java''s BitSet, finds the members: lowest bit first.';

ALTER FUNCTION bitset_set(bitset, bigint, boolean) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_add(bitset, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_add(bigint, bitset) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_remove(bitset, bigint) SUPPORT bitkit_in_place_support;

ALTER FUNCTION bitset_fill(bitset, bigint, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_clear(bitset, bigint, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_flip(bitset, bigint, bigint) SUPPORT bitkit_in_place_support;

ALTER FUNCTION bitset_and(bitset, bitset) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_or(bitset, bitset) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_xor(bitset, bitset) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_andnot(bitset, bitset) SUPPORT bitkit_in_place_support;
CREATE FUNCTION rb_dictionary_guard() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_rb_dictionary_guard' LANGUAGE c;
COMMENT ON FUNCTION rb_dictionary_guard() IS 'Trigger support: keeps the numbers of a dictionary from being changed or reused.';

CREATE FUNCTION rb_dictionary_create(name text, key_type regtype) RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_rb_dictionary_create' LANGUAGE c VOLATILE STRICT;
COMMENT ON FUNCTION rb_dictionary_create(name text, key_type regtype) IS 'Creates a table (id, key) that gives dense numbers to keys of type text, uuid, bigint or bytea.';

CREATE FUNCTION rb_id(dictionary regclass, key bigint) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_id_bigint' LANGUAGE c VOLATILE STRICT COST 50;
COMMENT ON FUNCTION rb_id(dictionary regclass, key bigint) IS 'The number of a key in a dictionary. A new key is given one.';

CREATE FUNCTION rb_find_id(dictionary regclass, key bigint) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_find_id_bigint' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 50;
COMMENT ON FUNCTION rb_find_id(dictionary regclass, key bigint) IS 'The number of a key in a dictionary, or NULL if it has none.';
CREATE FUNCTION rb_id(dictionary regclass, key text) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_id_text' LANGUAGE c VOLATILE STRICT COST 50;
COMMENT ON FUNCTION rb_id(dictionary regclass, key text) IS 'The number of a key in a dictionary. A new key is given one.';

CREATE FUNCTION rb_find_id(dictionary regclass, key text) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_find_id_text' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 50;
COMMENT ON FUNCTION rb_find_id(dictionary regclass, key text) IS 'The number of a key in a dictionary, or NULL if it has none.';
CREATE FUNCTION rb_id(dictionary regclass, key uuid) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_id_uuid' LANGUAGE c VOLATILE STRICT COST 50;
COMMENT ON FUNCTION rb_id(dictionary regclass, key uuid) IS 'The number of a key in a dictionary. A new key is given one.';

CREATE FUNCTION rb_find_id(dictionary regclass, key uuid) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_find_id_uuid' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 50;
COMMENT ON FUNCTION rb_find_id(dictionary regclass, key uuid) IS 'The number of a key in a dictionary, or NULL if it has none.';
CREATE FUNCTION rb_id(dictionary regclass, key bytea) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_id_bytea' LANGUAGE c VOLATILE STRICT COST 50;
COMMENT ON FUNCTION rb_id(dictionary regclass, key bytea) IS 'The number of a key in a dictionary. A new key is given one.';

CREATE FUNCTION rb_find_id(dictionary regclass, key bytea) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_find_id_bytea' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 50;
COMMENT ON FUNCTION rb_find_id(dictionary regclass, key bytea) IS 'The number of a key in a dictionary, or NULL if it has none.';
-- Rollups and filter tables hear of the commands that bypass row triggers, such as ATTACH PARTITION.

CREATE FUNCTION bitkit_after_command(command pg_ddl_command) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_after_command' LANGUAGE c STRICT;
COMMENT ON FUNCTION bitkit_after_command(command pg_ddl_command) IS 'Internal: tells rollups and filter tables of a command that has ended.';

CREATE FUNCTION bitkit_after_drop(relation oid, trigger_name name, by_name boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_after_drop' LANGUAGE c STRICT;
COMMENT ON FUNCTION bitkit_after_drop(relation oid, trigger_name name, by_name boolean) IS 'Internal: tells rollups and filter tables that a relation has lost a trigger, or is gone.';

REVOKE ALL ON FUNCTION bitkit_after_command, bitkit_after_drop FROM PUBLIC;

-- This is not in C, so that DDL does not load the library in a database where nothing is followed.
CREATE FUNCTION bitkit_ddl_event() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bitkit');
BEGIN
    IF TG_EVENT = 'sql_drop' THEN
        IF EXISTS (SELECT FROM pg_event_trigger_dropped_objects()
                   WHERE object_type = 'trigger' AND address_names[3] LIKE 'bitkit\_rollup\_%')
           OR EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE object_type = 'trigger' AND original)
              AND EXISTS (SELECT FROM pg_proc p JOIN pg_trigger t ON t.tgfoid = p.oid
                          WHERE p.pronamespace = home AND p.proname IN ('bitkit_rollup_trigger', 'bloom_table_trigger'))
        THEN
            EXECUTE format($query$
                SELECT %s.bitkit_after_drop(relation, trigger_name, by_name) FROM (
                    SELECT DISTINCT coalesce(gone.objid, to_regclass(format('%%I.%%I', VARIADIC t.address_names))::oid),
                           CASE WHEN gone.objid IS NULL THEN t.address_names[3] ELSE '' END::name, t.original
                    FROM pg_event_trigger_dropped_objects() t
                    LEFT JOIN pg_event_trigger_dropped_objects() gone
                        ON gone.classid = 'pg_class'::regclass AND gone.objsubid = 0
                           AND gone.address_names = t.address_names[1:2]
                    WHERE t.object_type = 'trigger') dropped(relation, trigger_name, by_name)$query$, home);
        END IF;
    ELSIF EXISTS (SELECT FROM pg_proc p
                  JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid
                  WHERE p.pronamespace = home AND p.proname IN ('bitkit_rollup_trigger', 'bloom_table_trigger')
                    AND d.classid = 'pg_trigger'::regclass)
    THEN
        EXECUTE format('SELECT %s.bitkit_after_command(command) FROM pg_event_trigger_ddl_commands()', home);
    END IF;
END
$$;
COMMENT ON FUNCTION bitkit_ddl_event() IS 'Internal: the function of the extension''s event triggers.';

CREATE EVENT TRIGGER bitkit_after_command ON ddl_command_end
    WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'ALTER VIEW', 'CREATE FOREIGN TABLE', 'CREATE FUNCTION',
                 'CREATE SCHEMA', 'CREATE TABLE', 'CREATE VIEW')
    EXECUTE FUNCTION bitkit_ddl_event();
CREATE EVENT TRIGGER bitkit_after_drop ON sql_drop EXECUTE FUNCTION bitkit_ddl_event();
ALTER EVENT TRIGGER bitkit_after_command ENABLE ALWAYS;
ALTER EVENT TRIGGER bitkit_after_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER bitkit_after_command IS 'Lets rollups and filter tables follow partitions and notice gaps.';
COMMENT ON EVENT TRIGGER bitkit_after_drop IS 'Lets rollups and filter tables notice dropped partitions and triggers.';
CREATE FUNCTION bitkit_rollup_create(name text, query text, on_delete text DEFAULT 'subtract') RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_create' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_create(name text, query text, on_delete text) IS 'Creates a view that always equals a GROUP BY query over one table, and is kept up to date as the table changes.';

CREATE FUNCTION bitkit_rollup_drop(name regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_drop' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_drop(name regclass) IS 'Drops a rollup, with its triggers and the tables behind it.';

CREATE FUNCTION bitkit_rollup_rebuild(name regclass, discard_history boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_rebuild' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_rebuild(name regclass, discard_history boolean) IS 'Computes a rollup again from the rows that its table holds now, and puts its triggers in order.';

CREATE FUNCTION bitkit_rollup_resume(name regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_resume' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_resume(name regclass) IS 'Makes a rollup that keeps history readable again, without the rows that it has missed.';

CREATE FUNCTION bitkit_rollup_compact(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_compact' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_compact(name regclass) IS 'Merges the parts of each group of a rollup now, and returns how many fewer there are.';

CREATE FUNCTION bitkit_rollup_forget(name regclass, ids roaringbitmap, columns text[] DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_forget' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_forget(name regclass, ids roaringbitmap, columns text[]) IS 'Erases ids from the bitmap and bsi columns of a rollup that keeps history.';
CREATE FUNCTION bitkit_rollup_forget(name regclass, ids roaringbitmap64, columns text[] DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_forget64' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_forget(name regclass, ids roaringbitmap64, columns text[]) IS 'Erases ids from the bitmap and bsi columns of a rollup that keeps history.';

CREATE FUNCTION bitkit_rollup_list(OUT name regclass, OUT source regclass, OUT on_delete text, OUT parts regclass,
                                   OUT problem text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_list' LANGUAGE c STABLE ROWS 10;
COMMENT ON FUNCTION bitkit_rollup_list(OUT name regclass, OUT source regclass, OUT on_delete text, OUT parts regclass,                                    OUT problem text) IS 'Internal: the rows of bitkit_rollups.';

CREATE FUNCTION bitkit_rollup_backlog(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_backlog' LANGUAGE c STABLE STRICT COST 10000;
COMMENT ON FUNCTION bitkit_rollup_backlog(name regclass) IS 'Internal: how many parts a full compaction would save.';

CREATE VIEW bitkit_rollups AS
    SELECT name, source, on_delete, pg_catalog.pg_total_relation_size(parts) AS size,
           bitkit_rollup_backlog(name) AS backlog, problem
    FROM bitkit_rollup_list();
COMMENT ON VIEW bitkit_rollups IS 'Each rollup''s table, size in bytes, unmerged parts, and what stops it being read.';
GRANT SELECT ON bitkit_rollups TO PUBLIC;
-- The views and triggers of rollups call these, so dumps hold their names: none may ever change.

CREATE FUNCTION bitkit_rollup_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_support(internal) IS 'Planner support: has a rollup''s parts read through their index.';

CREATE FUNCTION bitkit_rollup_check(version integer, on_delete text, query regclass, parts regclass, marks regclass)
    RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_check' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED
    SUPPORT bitkit_rollup_support;
COMMENT ON FUNCTION bitkit_rollup_check(version integer, on_delete text, query regclass, parts regclass, marks regclass) IS 'Internal: raises an error if a rollup may not match its query.';

CREATE FUNCTION bitkit_rollup_includes(parts regclass, partition regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_includes' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION bitkit_rollup_includes(parts regclass, partition regclass) IS 'Internal: whether a partition still belongs to a rollup''s table.';

CREATE FUNCTION bitkit_rollup_insert(name regclass, VARIADIC "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_insert' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_insert(name regclass, VARIADIC "any") IS 'Internal: collects each inserted row for a rollup.';
CREATE FUNCTION bitkit_rollup_update(name regclass, VARIADIC "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_update' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_update(name regclass, VARIADIC "any") IS 'Internal: collects each updated row for a rollup.';
CREATE FUNCTION bitkit_rollup_delete(name regclass, VARIADIC "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_delete' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_delete(name regclass, VARIADIC "any") IS 'Internal: collects each deleted row for a rollup.';

CREATE FUNCTION bitkit_rollup_trigger() RETURNS trigger
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_trigger' LANGUAGE c;
COMMENT ON FUNCTION bitkit_rollup_trigger() IS 'Internal: the function of every trigger that bitkit_rollup_create() installs.';

CREATE FUNCTION bitkit_rollup_step(internal, bsi_partial) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_step(internal, bsi_partial) IS 'Aggregate support: collects a part''s sums.';

CREATE FUNCTION bitkit_rollup_sums_final(internal) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_sums_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_sums_final(internal) IS 'Aggregate support: adds up the collected sums.';

CREATE AGGREGATE bitkit_rollup_sums(bsi_partial) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_sums_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_sums(bsi_partial) IS 'Internal: each id''s sum over the parts of a rollup.';

CREATE FUNCTION bitkit_rollup_step(internal, roaringbitmap, roaringbitmap, bsi) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_step(internal, roaringbitmap, roaringbitmap, bsi) IS 'Aggregate support: collects a part''s ids and counts.';

CREATE FUNCTION bitkit_rollup_ids_final(internal) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_ids_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_ids_final(internal) IS 'Aggregate support: the ids of the collected parts.';

CREATE AGGREGATE bitkit_rollup_ids(members roaringbitmap, removed roaringbitmap, counts bsi) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_ids_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_ids(members roaringbitmap, removed roaringbitmap, counts bsi) IS 'Internal: the ids over the parts of a rollup.';
CREATE FUNCTION bitkit_rollup_counts_final(internal) RETURNS bsi
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_counts_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_counts_final(internal) IS 'Aggregate support: the counts of the collected parts.';

CREATE AGGREGATE bitkit_rollup_counts(members roaringbitmap, removed roaringbitmap, counts bsi) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_counts_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_counts(members roaringbitmap, removed roaringbitmap, counts bsi) IS 'Internal: the counts over the parts of a rollup.';

CREATE AGGREGATE bitkit_rollup_sums(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 1024, SFUNC = bsi_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_partial_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_sums(id bigint, value bigint) IS 'Internal: each id''s sum over rows, which may pass the range of bigint.';

CREATE FUNCTION bitkit_rollup_bsi(sums bsi_partial) RETURNS bsi
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_bsi' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_bsi(sums bsi_partial) IS 'Internal: a rollup''s sums as an index.';

CREATE FUNCTION bitkit_rollup_bsi(sums bsi_partial, ids roaringbitmap) RETURNS bsi
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_bsi' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_bsi(sums bsi_partial, ids roaringbitmap) IS 'Internal: a rollup''s sums as an index of the ids that still have rows.';
CREATE FUNCTION bitkit_rollup_step(internal, roaringbitmap64, roaringbitmap64, bsi64) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_step(internal, roaringbitmap64, roaringbitmap64, bsi64) IS 'Aggregate support: collects a part''s ids and counts.';

CREATE FUNCTION bitkit_rollup_ids64_final(internal) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_ids64_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_ids64_final(internal) IS 'Aggregate support: the ids of the collected parts.';

CREATE AGGREGATE bitkit_rollup_ids(members roaringbitmap64, removed roaringbitmap64, counts bsi64) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_ids64_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_ids(members roaringbitmap64, removed roaringbitmap64, counts bsi64) IS 'Internal: the ids over the parts of a rollup.';
CREATE FUNCTION bitkit_rollup_counts64_final(internal) RETURNS bsi64
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_counts64_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_counts64_final(internal) IS 'Aggregate support: the counts of the collected parts.';

CREATE AGGREGATE bitkit_rollup_counts(members roaringbitmap64, removed roaringbitmap64, counts bsi64) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_counts64_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_counts(members roaringbitmap64, removed roaringbitmap64, counts bsi64) IS 'Internal: the counts over the parts of a rollup.';

CREATE AGGREGATE bitkit_rollup_sums64(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 1024, SFUNC = bsi64_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_partial_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_sums64(id bigint, value bigint) IS 'Internal: each id''s sum over rows, which may pass the range of bigint.';

CREATE FUNCTION bitkit_rollup_bsi64(sums bsi_partial) RETURNS bsi64
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_bsi64' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_bsi64(sums bsi_partial) IS 'Internal: a rollup''s sums as an index.';

CREATE FUNCTION bitkit_rollup_bsi64(sums bsi_partial, ids roaringbitmap64) RETURNS bsi64
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_bsi64' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_bsi64(sums bsi_partial, ids roaringbitmap64) IS 'Internal: a rollup''s sums as an index of the ids that still have rows.';

CREATE FUNCTION bitkit_rollup_terms_final(internal) RETURNS numeric[]
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_terms_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_terms_final(internal) IS 'Aggregate support: the terms of a sum as an array.';

CREATE FUNCTION bitkit_rollup_number_step(internal, numeric) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_number_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_number_step(internal, numeric) IS 'Aggregate support: adds to the terms of a sum.';

CREATE AGGREGATE bitkit_rollup_terms(numeric) (
    STYPE = internal, SSPACE = 256, SFUNC = bitkit_rollup_number_step, FINALFUNC = bitkit_rollup_terms_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_terms(numeric) IS 'Internal: a sum from which NaN and the infinities can be subtracted.';
CREATE FUNCTION bitkit_rollup_terms_step(internal, numeric[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_terms_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_terms_step(internal, numeric[]) IS 'Aggregate support: adds to the terms of a sum.';

CREATE AGGREGATE bitkit_rollup_terms(numeric[]) (
    STYPE = internal, SSPACE = 256, SFUNC = bitkit_rollup_terms_step, FINALFUNC = bitkit_rollup_terms_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_terms(numeric[]) IS 'Internal: a sum from which NaN and the infinities can be subtracted.';

CREATE FUNCTION bitkit_rollup_total(terms numeric[]) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_total' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_rollup_total(terms numeric[]) IS 'Internal: the sum of the terms.';

CREATE AGGREGATE bitkit_rollup_sums(counting_bloom) (
    STYPE = counting_bloom, SSPACE = 524288, SFUNC = counting_bloom_sum_step, FINALFUNC = bloom_agg_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_sums(counting_bloom) IS 'Internal: the sum of the counting filters in the parts of a rollup.';

CREATE AGGREGATE bitkit_rollup_keys(key bigint) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_step, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_keys(key bigint) IS 'Internal: the keys of a filter that has yet to be sized.';
CREATE AGGREGATE bitkit_rollup_keys(key text) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_step, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_keys(key text) IS 'Internal: the keys of a filter that has yet to be sized.';
CREATE AGGREGATE bitkit_rollup_keys(key uuid) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_step, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_keys(key uuid) IS 'Internal: the keys of a filter that has yet to be sized.';
CREATE AGGREGATE bitkit_rollup_keys(key bytea) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_step, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_keys(key bytea) IS 'Internal: the keys of a filter that has yet to be sized.';

CREATE AGGREGATE bitkit_rollup_keys(bloom_agg_state) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_keys(bloom_agg_state) IS 'Internal: the keys in the parts of a rollup, for a filter that has yet to be sized.';

CREATE AGGREGATE bitkit_rollup_filter(bloom_agg_state) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_combine, FINALFUNC = bloom_collect_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_filter(bloom_agg_state) IS 'Internal: a filter that is sized for the keys in the parts of a rollup.';

CREATE AGGREGATE bitkit_rollup_estimate(hll) (
    STYPE = hll, SSPACE = 16512, SFUNC = hll_union_step, FINALFUNC = hll_count_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitkit_rollup_estimate(hll) IS 'Internal: the rounded count of the sketches in the parts of a rollup.';
CREATE FUNCTION bitkit_batch_scan_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_batch_scan_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_batch_scan_support(internal) IS 'Planner support: loads bitkit in time for a session''s first query to use the batch scan.';

-- The planner calls the support function of each transition function and each test in a query. Any
-- support function of bitkit's loads the module, so those that have one keep it.
DO $$
DECLARE
    target regprocedure;
BEGIN
    FOR target IN
        SELECT p.oid
        FROM pg_catalog.pg_extension e
        JOIN pg_catalog.pg_depend d ON d.refobjid = e.oid AND d.deptype = 'e'
        JOIN pg_catalog.pg_proc p ON p.oid = d.objid
        WHERE e.extname = 'bitkit'
          AND d.refclassid = e.tableoid
          AND d.classid = p.tableoid
          AND p.prosupport::pg_catalog.oid = 0::pg_catalog.oid
          AND (p.oid IN (SELECT aggtransfn::pg_catalog.oid FROM pg_catalog.pg_aggregate)
               OR p.proname OPERATOR(pg_catalog.~) '_contain(s|ed)')
    LOOP
        EXECUTE pg_catalog.format('ALTER FUNCTION %s SUPPORT bitkit_batch_scan_support', target);
    END LOOP;
END
$$;
CREATE FUNCTION bitkit_describe(value roaringbitmap) RETURNS text AS 'MODULE_PATHNAME', 'bk_rb_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value roaringbitmap) IS 'One line with the count, the range, the size and the first few members.';
CREATE FUNCTION bitkit_describe(value roaringbitmap64) RETURNS text AS 'MODULE_PATHNAME', 'bk_rb64_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value roaringbitmap64) IS 'One line with the count, the range, the size and the first few members.';
CREATE FUNCTION bitkit_describe(value bitset) RETURNS text AS 'MODULE_PATHNAME', 'bk_bitset_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value bitset) IS 'One line with the count, the range, the size and the first few members.';
CREATE FUNCTION bitkit_describe(value bsi) RETURNS text AS 'MODULE_PATHNAME', 'bk_bsi_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value bsi) IS 'One line with the count, the range, the size and the first few members.';
CREATE FUNCTION bitkit_describe(value bsi64) RETURNS text AS 'MODULE_PATHNAME', 'bk_bsi_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value bsi64) IS 'One line with the count, the range, the size and the first few members.';

CREATE FUNCTION bitkit_describe(value bloom) RETURNS text AS 'MODULE_PATHNAME', 'bk_bloom_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value bloom) IS 'One line with the estimated count, the shape and the size.';
CREATE FUNCTION bitkit_describe(value counting_bloom) RETURNS text AS 'MODULE_PATHNAME', 'bk_bloom_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value counting_bloom) IS 'One line with the estimated count, the shape and the size.';
CREATE FUNCTION bitkit_describe(value hll) RETURNS text AS 'MODULE_PATHNAME', 'bk_hll_describe_value' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bitkit_describe(value hll) IS 'One line with the estimated count, the shape and the size.';

CREATE FUNCTION bitkit_describe(value hll_hashval) RETURNS text
    AS 'MODULE_PATHNAME', 'bk_hll_hashval_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitkit_describe(value hll_hashval) IS 'One line with the type and the hash.';
-- An operator is described by the comment on its function.
DO $$
DECLARE
    operator_name text;
    description text;
BEGIN
    FOR operator_name, description IN
        SELECT o.oid::regoperator::text, obj_description(o.oprcode::oid, 'pg_proc'::name)
        FROM pg_catalog.pg_operator o
        JOIN pg_catalog.pg_depend d ON d.classid = o.tableoid AND d.objid = o.oid AND d.deptype = 'e'
        JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid AND e.extname = 'bitkit'
    LOOP
        EXECUTE 'COMMENT ON OPERATOR '::text || operator_name || ' IS '::text || quote_nullable(description);
    END LOOP;
END
$$;
