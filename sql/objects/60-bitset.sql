CREATE TYPE bitset;

--: Reads a bitset from {1,5,9} or from hex.
CREATE FUNCTION bitset_in(cstring) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_in' @PURE@;

--: Writes a bitset as hex.
CREATE FUNCTION bitset_out(bitset) RETURNS cstring
    AS 'MODULE_PATHNAME', 'bk_bitset_out' @PURE@;

--: Reads a bitset from its binary form.
CREATE FUNCTION bitset_recv(internal) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_recv' @PURE@;

--: Writes a bitset in its binary form.
CREATE FUNCTION bitset_send(bitset) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bitset_send' @PURE@;

CREATE TYPE bitset (
    INPUT = bitset_in, OUTPUT = bitset_out, RECEIVE = bitset_recv, SEND = bitset_send,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = int4, STORAGE = external
);
COMMENT ON TYPE bitset IS 'An exact set of non-negative integers, at one bit for each up to the highest.';

--: The set of an array's elements. NULL elements are skipped.
CREATE FUNCTION bitset_build(bigint[]) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_build' @PURE@;

--: The members as an array, in order.
CREATE FUNCTION bitset_to_array(bitset) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bitset_to_array' @PURE@;

--: Planner support: the rows that bitset_iterate returns.
CREATE FUNCTION bitset_iterate_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitset_iterate_support' @PURE@;

--: The members as rows, in order.
CREATE FUNCTION bitset_iterate(bitset) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_iterate' @PURE@ SUPPORT bitset_iterate_support;

--: Whether a position is set. False past the end.
CREATE FUNCTION bitset_get(b bitset, pos bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_get' @PURE@;

--: The bitset with a position set or cleared. A NULL position or value changes nothing.
CREATE FUNCTION bitset_set(b bitset, pos bigint, value boolean DEFAULT true) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_set' @PURE_ON_NULL@ @IN_PLACE@;

--: Whether the set has no members.
CREATE FUNCTION bitset_is_empty(bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_is_empty' @PURE@;

--@ each NAME,WHICH min,lowest max,highest
--: The @WHICH@ member, or NULL if there is none.
CREATE FUNCTION bitset_@NAME@(bitset) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@' @PURE@;

--@ end
--: The first member at or after a position, or NULL if there is none.
CREATE FUNCTION bitset_next_set(b bitset, "from" bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_next_set' @PURE@;

--: The first clear position at or after the given one.
CREATE FUNCTION bitset_next_clear(b bitset, "from" bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_next_clear' @PURE@;

--@ each NAME,DONE fill,set clear,cleared flip,inverted
--: The bitset with [range_start, range_end) @DONE@. A NULL bound changes nothing.
CREATE FUNCTION bitset_@NAME@(b bitset, range_start bigint, range_end bigint) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@' @PURE_ON_NULL@ @IN_PLACE@;

--@ end
--: The members in [range_start, range_end).
CREATE FUNCTION bitset_range(b bitset, range_start bigint, range_end bigint) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_range' @PURE@;

--: The number of members in [range_start, range_end).
CREATE FUNCTION bitset_range_cardinality(b bitset, range_start bigint, range_end bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_range_cardinality' @PURE@;

--: The length of the longest run of consecutive members.
CREATE FUNCTION bitset_longest_run(bitset) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_longest_run' @PURE@;

--: How many consecutive members lead up to and include a position. 0 if it is clear.
CREATE FUNCTION bitset_run_ending_at(b bitset, pos bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_run_ending_at' @PURE@;

--: Each run of consecutive members as [range_start, range_end), in order.
CREATE FUNCTION bitset_runs(bitset, OUT range_start bigint, OUT range_end bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_bitset_runs' @PURE@;
