--@ each FILTER bloom counting_bloom bloom_agg_state
CREATE TYPE @FILTER@;

--: Reads a @FILTER@ from hex.
CREATE FUNCTION @FILTER@_in(cstring) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_@FILTER@_in' @PURE@;

--: Writes a @FILTER@ as hex.
CREATE FUNCTION @FILTER@_out(@FILTER@) RETURNS cstring
    AS 'MODULE_PATHNAME', 'bk_bloom_out' @PURE@;

--: Reads a @FILTER@ from the binary protocol.
CREATE FUNCTION @FILTER@_recv(internal) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_@FILTER@_recv' @PURE@;

--: The bytes of a @FILTER@.
CREATE FUNCTION @FILTER@_send(@FILTER@) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bloom_send' @PURE@;

CREATE TYPE @FILTER@ (
    INPUT = @FILTER@_in, OUTPUT = @FILTER@_out, RECEIVE = @FILTER@_recv, SEND = @FILTER@_send,
    INTERNALLENGTH = VARIABLE, STORAGE = external
);
--@ end

COMMENT ON TYPE bloom IS 'A Bloom filter: tells that a key is absent, or that it may be present.';
COMMENT ON TYPE counting_bloom IS 'A Bloom filter from which keys can be removed.';
COMMENT ON TYPE bloom_agg_state IS 'The working state of bloom_agg(key). Not for storing.';

--@ each FILTER bloom counting_bloom
--: Validates bytes as a @FILTER@.
CREATE FUNCTION @FILTER@(bytea) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_@FILTER@_from_bytea' @PURE@;

CREATE CAST (bytea AS @FILTER@) WITH FUNCTION @FILTER@(bytea) AS ASSIGNMENT;
CREATE CAST (@FILTER@ AS bytea) WITHOUT FUNCTION AS ASSIGNMENT;

--: Whether two filters have the same shape and contents.
CREATE FUNCTION bloom_eq(@FILTER@, @FILTER@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bloom_eq' @PURE@ COST 10;

--: Whether two filters differ in shape or contents.
CREATE FUNCTION bloom_ne(@FILTER@, @FILTER@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bloom_ne' @PURE@ COST 10;

CREATE OPERATOR = (
    LEFTARG = @FILTER@, RIGHTARG = @FILTER@, FUNCTION = bloom_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);
CREATE OPERATOR <> (
    LEFTARG = @FILTER@, RIGHTARG = @FILTER@, FUNCTION = bloom_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);

--: Hashes a filter for hash joins and grouping.
CREATE FUNCTION bloom_hash(@FILTER@) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_bloom_hash' @PURE@ COST 10;

--: Hashes a filter with a seed, for hash partitioning.
CREATE FUNCTION bloom_hash_extended(@FILTER@, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bloom_hash' @PURE@ COST 10;

CREATE OPERATOR CLASS @FILTER@_ops DEFAULT FOR TYPE @FILTER@ USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 bloom_hash(@FILTER@),
    FUNCTION 2 bloom_hash_extended(@FILTER@, bigint);
--@ end

--: The plain filter that gives the same answers, in a quarter of the space.
CREATE FUNCTION bloom(counting_bloom) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_from_counting' @PURE@ COST 10;

CREATE CAST (counting_bloom AS bloom) WITH FUNCTION bloom(counting_bloom) AS ASSIGNMENT;
