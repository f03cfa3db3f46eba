-- hll and hll_hashval: input and output, casts, comparison.

CREATE TYPE hll;

--: Reads a sketch from hex, or from bytea's escape format.
CREATE FUNCTION hll_in(cstring, oid, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_in' @PURE@;

--: Writes a sketch as hex.
CREATE FUNCTION hll_out(hll) RETURNS cstring
    AS 'MODULE_PATHNAME', 'bk_hll_out' @PURE@;

--: Reads a sketch from its bytes.
CREATE FUNCTION hll_recv(internal, oid, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_recv' @PURE@;

--: The bytes of a sketch.
CREATE FUNCTION hll_send(hll) RETURNS bytea
    AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Reads the type modifier (log2m, regwidth, expthresh, sparseon).
CREATE FUNCTION hll_typmod_in(cstring[]) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_hll_typmod_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Writes the type modifier.
CREATE FUNCTION hll_typmod_out(integer) RETURNS cstring
    AS 'MODULE_PATHNAME', 'bk_hll_typmod_out' @PURE@;

CREATE TYPE hll (
    INPUT = hll_in, OUTPUT = hll_out, RECEIVE = hll_recv, SEND = hll_send,
    TYPMOD_IN = hll_typmod_in, TYPMOD_OUT = hll_typmod_out,
    INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external
);
COMMENT ON TYPE hll IS 'A HyperLogLog sketch, which counts distinct keys approximately.';

--: Checks a sketch against a type modifier.
CREATE FUNCTION hll(hll, integer, boolean) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_apply_typmod' @PURE@;
CREATE CAST (hll AS hll) WITH FUNCTION hll(hll, integer, boolean) AS IMPLICIT;

--: The sketch that these bytes spell, validated.
CREATE FUNCTION hll(bytea) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_from_bytea' @PURE@;
CREATE CAST (bytea AS hll) WITH FUNCTION hll(bytea);
CREATE CAST (hll AS bytea) WITH FUNCTION hll_send(hll);

-- hll_hashval is a bigint under another name, and borrows bigint's functions.

CREATE TYPE hll_hashval;

--: Reads a hash as a bigint.
CREATE FUNCTION hll_hashval_in(cstring, oid, integer) RETURNS hll_hashval
    AS 'int8in' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Writes a hash as a bigint.
CREATE FUNCTION hll_hashval_out(hll_hashval) RETURNS cstring
    AS 'int8out' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Reads a hash in a bigint's binary form.
CREATE FUNCTION hll_hashval_recv(internal) RETURNS hll_hashval
    AS 'int8recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Writes a hash in a bigint's binary form.
CREATE FUNCTION hll_hashval_send(hll_hashval) RETURNS bytea
    AS 'int8send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE hll_hashval (
    INPUT = hll_hashval_in, OUTPUT = hll_hashval_out, RECEIVE = hll_hashval_recv, SEND = hll_hashval_send,
    LIKE = pg_catalog.int8
);
COMMENT ON TYPE hll_hashval IS 'A 64-bit hash, ready to be added to a version-1 hll.';

CREATE CAST (bigint AS hll_hashval) WITHOUT FUNCTION;

--: Takes a number as a hash, without hashing it.
CREATE FUNCTION hll_hashval(bigint) RETURNS hll_hashval
    AS 'int8up' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Takes a number as a hash, without hashing it.
CREATE FUNCTION hll_hashval_int4(integer) RETURNS hll_hashval
    AS 'int48' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (integer AS hll_hashval) WITH FUNCTION hll_hashval_int4(integer);

--@ each NAME,OP eq,= ne,<> lt,< le,<= gt,> ge,>=
--: Compares sketches with @OP@, by size and then by bytes.
CREATE FUNCTION hll_@NAME@(hll, hll) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_hll_@NAME@' @PURE@;

--: Compares hashes with @OP@, as signed numbers.
CREATE FUNCTION hll_hashval_@NAME@(hll_hashval, hll_hashval) RETURNS boolean
    AS 'int8@NAME@' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
--@ end

--: B-tree support: orders sketches by size and then by bytes.
CREATE FUNCTION hll_cmp(hll, hll) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_hll_cmp' @PURE@;

--: Hash support: hashes the bytes of a sketch.
CREATE FUNCTION hll_ops_hash(hll) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_hll_ops_hash' @PURE@;

--: Hash support: hashes the bytes of a sketch with a seed.
CREATE FUNCTION hll_ops_hash_extended(hll, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_hll_ops_hash_extended' @PURE@;

--: B-tree support: orders hashes as signed numbers.
CREATE FUNCTION hll_hashval_cmp(hll_hashval, hll_hashval) RETURNS integer
    AS 'btint8cmp' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Hash support for hll_hashval.
CREATE FUNCTION hll_hashval_ops_hash(hll_hashval) RETURNS integer
    AS 'hashint8' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--: Hash support for hll_hashval, with a seed.
CREATE FUNCTION hll_hashval_ops_hash_extended(hll_hashval, bigint) RETURNS bigint
    AS 'hashint8extended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

--@ each TYPE hll hll_hashval
CREATE OPERATOR = (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = eqsel, JOIN = eqjoinsel, MERGES, HASHES
);
CREATE OPERATOR <> (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = neqsel, JOIN = neqjoinsel
);
--@ each NAME,OP,MIRROR,NEGATION lt,<,>,>= le,<=,>=,> gt,>,<,<= ge,>=,<=,<
CREATE OPERATOR @OP@ (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_@NAME@,
    COMMUTATOR = @MIRROR@, NEGATOR = @NEGATION@, RESTRICT = scalar@NAME@sel, JOIN = scalar@NAME@joinsel
);
--@ end

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 @TYPE@_cmp(@TYPE@, @TYPE@);

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 @TYPE@_ops_hash(@TYPE@),
    FUNCTION 2 @TYPE@_ops_hash_extended(@TYPE@, bigint);
--@ end
