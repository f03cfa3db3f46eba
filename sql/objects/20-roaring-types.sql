-- Both are in the user category, where the preferred one decides `bigint <@ $1` as
-- pg_roaringbitmap does.
--@ each RB,TYPE,BITS,PREFERRED rb,roaringbitmap,32,false rb64,roaringbitmap64,64,true
CREATE TYPE @TYPE@;

--: Reads a list of members in braces, or the portable format as hex.
CREATE FUNCTION @TYPE@_in(cstring) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_in' @PURE@;

--: Prints hex, or a list of members, as roaringbitmap.output_format says.
CREATE FUNCTION @TYPE@_out(@TYPE@) RETURNS cstring AS 'MODULE_PATHNAME', 'bk_@RB@_out' @PURE@;

--: Reads and validates the portable format.
CREATE FUNCTION @TYPE@_recv(internal) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_recv' @PURE@;

--: Writes the portable format.
CREATE FUNCTION @TYPE@_send(@TYPE@) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_@RB@_send' @PURE@;

--: Adds the mean cardinality to a column's statistics.
CREATE FUNCTION @RB@_typanalyze(internal) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_@RB@_typanalyze' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE TYPE @TYPE@ (
    INPUT = @TYPE@_in, OUTPUT = @TYPE@_out, RECEIVE = @TYPE@_recv, SEND = @TYPE@_send,
    ANALYZE = @RB@_typanalyze, INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external,
    PREFERRED = @PREFERRED@
);
COMMENT ON TYPE @TYPE@ IS 'An exact, compressed set of @BITS@-bit integers.';

--: Validates bytes in the portable format.
CREATE FUNCTION @TYPE@(bytea) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_from_bytea' @PURE@;

CREATE CAST (bytea AS @TYPE@) WITH FUNCTION @TYPE@(bytea);
CREATE CAST (@TYPE@ AS bytea) WITHOUT FUNCTION;
--@ end

--: Widens a bitmap, keeping each member's signed value.
CREATE FUNCTION rb64_from_roaringbitmap(roaringbitmap) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_rb64_from_roaringbitmap' @PURE@;

--: Widens a bitmap, reading its members as unsigned: -1 becomes 4294967295.
CREATE FUNCTION rb64_from_unsigned(roaringbitmap) RETURNS roaringbitmap64
    AS 'MODULE_PATHNAME', 'bk_rb64_from_unsigned' @PURE@;

--: Narrows a bitmap whose members all fit integer.
CREATE FUNCTION rb64_to_roaringbitmap(roaringbitmap64) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb64_to_roaringbitmap' @PURE@;

CREATE CAST (roaringbitmap AS roaringbitmap64) WITH FUNCTION rb64_from_roaringbitmap(roaringbitmap);
CREATE CAST (roaringbitmap64 AS roaringbitmap) WITH FUNCTION rb64_to_roaringbitmap(roaringbitmap64);
