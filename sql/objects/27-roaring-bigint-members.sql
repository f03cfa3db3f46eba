-- These have suffixes because an overload would make an untyped argument ambiguous.
-- A body in SQL is bound to its functions when it is created, so it does not depend on search_path.

--: The set of an array's non-NULL elements, which must fit integer.
CREATE FUNCTION rb_build_bigint(bigint[]) RETURNS roaringbitmap AS 'MODULE_PATHNAME', 'bk_rb_build_bigint' @PURE@;

--: How many members are at most the value, in unsigned order. The value must fit integer.
CREATE FUNCTION rb_rank_bigint(roaringbitmap, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_rb_rank_bigint' @PURE@;

--: The position of a member, from 0, or -1 if it is absent.
CREATE FUNCTION rb_index_bigint(roaringbitmap, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_rb_index_bigint' @PURE@;

--: The set of an array's non-NULL elements, which are from 0 to 4294967295.
CREATE FUNCTION rb_build_unsigned(bigint[]) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb_build_unsigned' @PURE@;

--: Whether the set has this member, reading members as unsigned: -1 is 4294967295.
CREATE FUNCTION rb_contains_unsigned(roaringbitmap, bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_rb_contains_unsigned' @PURE@;

--: The members as unsigned numbers, in an array.
CREATE FUNCTION rb_to_array_unsigned(roaringbitmap) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_rb_to_array_unsigned' @PURE@;

--: The members as unsigned numbers, as rows.
CREATE FUNCTION rb_iterate_unsigned(roaringbitmap) RETURNS SETOF bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    BEGIN ATOMIC SELECT rb64_iterate(rb64_from_unsigned($1)); END;
