--: The number of members.
CREATE FUNCTION bitset_cardinality(bitset) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_cardinality' @PURE@ SUPPORT bitkit_fuse_count;
CREATE OPERATOR # (RIGHTARG = bitset, FUNCTION = bitset_cardinality);

--@ each NAME,RESULT and,intersection or,union xor,exclusive-or andnot,difference
--: The @RESULT@ of two bitsets.
CREATE FUNCTION bitset_@NAME@(bitset, bitset) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@' @PURE@ @IN_PLACE@;

--: The number of members in the @RESULT@ of two bitsets.
CREATE FUNCTION bitset_@NAME@_cardinality(bitset, bitset) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@_cardinality' @PURE@;

--@ end
--@ each NAME,OP and,& or,| xor,#
CREATE OPERATOR @OP@ (LEFTARG = bitset, RIGHTARG = bitset, FUNCTION = bitset_@NAME@, COMMUTATOR = @OP@);
--@ end
CREATE OPERATOR - (LEFTARG = bitset, RIGHTARG = bitset, FUNCTION = bitset_andnot);

-- Positions are bigint alone, to which smaller integers resolve. A form for integer would make
-- `5 <@ $1` ambiguous, which means a roaringbitmap.

--: The bitset with a position set. A NULL position changes nothing.
CREATE FUNCTION bitset_add(bitset, bigint) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_add_position' @PURE_ON_NULL@ @IN_PLACE@;
CREATE OPERATOR | (LEFTARG = bitset, RIGHTARG = bigint, FUNCTION = bitset_add, COMMUTATOR = |);

--: The bitset with a position set. A NULL position changes nothing.
CREATE FUNCTION bitset_add(bigint, bitset) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_add_position_commuted' @PURE_ON_NULL@ @IN_PLACE@;
CREATE OPERATOR | (LEFTARG = bigint, RIGHTARG = bitset, FUNCTION = bitset_add, COMMUTATOR = |);

--: The bitset with a position cleared. A NULL position changes nothing.
CREATE FUNCTION bitset_remove(bitset, bigint) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_remove_position' @PURE_ON_NULL@ @IN_PLACE@;
CREATE OPERATOR - (LEFTARG = bitset, RIGHTARG = bigint, FUNCTION = bitset_remove);

--: Whether the first bitset has every member of the second.
CREATE FUNCTION bitset_contains(bitset, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_contains' @PURE@;

--: Whether the second bitset has every member of the first.
CREATE FUNCTION bitset_containedby(bitset, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_containedby' @PURE@;

--: Whether a position is set.
CREATE FUNCTION bitset_contains(bitset, bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_get' @PURE@ SUPPORT bitkit_probe_support;

--: Whether a position is set.
CREATE FUNCTION bitset_containedby(bigint, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_get_commuted' @PURE@ SUPPORT bitkit_probe_support;

--@ each PART bitset bigint
CREATE OPERATOR @> (
    LEFTARG = bitset, RIGHTARG = @PART@, FUNCTION = bitset_contains,
    COMMUTATOR = <@, RESTRICT = contsel, JOIN = contjoinsel
);
CREATE OPERATOR <@ (
    LEFTARG = @PART@, RIGHTARG = bitset, FUNCTION = bitset_containedby,
    COMMUTATOR = @>, RESTRICT = contsel, JOIN = contjoinsel
);

--@ end
--: Whether two bitsets share a member.
CREATE FUNCTION bitset_intersect(bitset, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_intersect' @PURE@;
CREATE OPERATOR && (
    LEFTARG = bitset, RIGHTARG = bitset, FUNCTION = bitset_intersect,
    COMMUTATOR = &&, RESTRICT = contsel, JOIN = contjoinsel
);

--: Whether two bitsets have the same members.
CREATE FUNCTION bitset_equals(bitset, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_equals' @PURE@;
CREATE OPERATOR = (
    LEFTARG = bitset, RIGHTARG = bitset, FUNCTION = bitset_equals,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);

--: Whether two bitsets differ in a member.
CREATE FUNCTION bitset_not_equals(bitset, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_not_equals' @PURE@;
CREATE OPERATOR <> (
    LEFTARG = bitset, RIGHTARG = bitset, FUNCTION = bitset_not_equals,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);

--@ each NAME,OP,COMMUTED,NEGATED lt,<,>,>= le,<=,>=,> gt,>,<,<= ge,>=,<=,<
--: Whether the first bitset's array of members is @OP@ the second's.
CREATE FUNCTION bitset_@NAME@(bitset, bitset) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitset_@NAME@' @PURE@;
CREATE OPERATOR @OP@ (
    LEFTARG = bitset, RIGHTARG = bitset, FUNCTION = bitset_@NAME@,
    COMMUTATOR = @COMMUTED@, NEGATOR = @NEGATED@, RESTRICT = scalar@NAME@sel, JOIN = scalar@NAME@joinsel
);

--@ end
--: Orders bitsets as their arrays of members.
CREATE FUNCTION bitset_cmp(bitset, bitset) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_bitset_cmp' @PURE@;

CREATE OPERATOR CLASS bitset_ops DEFAULT FOR TYPE bitset USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 bitset_cmp(bitset, bitset);

--: A hash of the members.
CREATE FUNCTION bitset_hash(bitset) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_bitset_hash' @PURE@;

--: A seeded 64-bit hash of the members.
CREATE FUNCTION bitset_hash_extended(bitset, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitset_hash_extended' @PURE@;

CREATE OPERATOR CLASS bitset_ops DEFAULT FOR TYPE bitset USING hash AS
    OPERATOR 1 =, FUNCTION 1 bitset_hash(bitset), FUNCTION 2 bitset_hash_extended(bitset, bigint);
