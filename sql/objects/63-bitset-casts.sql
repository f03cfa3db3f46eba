--: Validates the stored form of a bitset.
CREATE FUNCTION bitset(bytea) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_bytea' @PURE@;
CREATE CAST (bytea AS bitset) WITH FUNCTION bitset(bytea);
CREATE CAST (bitset AS bytea) WITHOUT FUNCTION;

--: The positions of a bit string's ones, counting from 0 at the left.
CREATE FUNCTION bitset_from_varbit(bit varying) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_varbit' @PURE@;
CREATE CAST (bit varying AS bitset) WITH FUNCTION bitset_from_varbit(bit varying);
CREATE CAST (bit AS bitset) WITH FUNCTION bitset_from_varbit(bit varying);

--: A bit string that ends at the highest member.
CREATE FUNCTION bitset_to_varbit(bitset) RETURNS bit varying
    AS 'MODULE_PATHNAME', 'bk_bitset_to_varbit' @PURE@;
CREATE CAST (bitset AS bit varying) WITH FUNCTION bitset_to_varbit(bitset);

--: The offsets that are set in a Redis string.
CREATE FUNCTION bitset_from_redis(bytea) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_redis' @PURE@;

--: The string that Redis holds after a SETBIT of each member.
CREATE FUNCTION bitset_to_redis(bitset) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bitset_to_redis' @PURE@;

--@ each width
--: The members of a @TYPE@, none of which may be negative.
CREATE FUNCTION bitset_from_@TYPE@(@TYPE@) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_@TYPE@' @PURE@;
CREATE CAST (@TYPE@ AS bitset) WITH FUNCTION bitset_from_@TYPE@(@TYPE@);

--: The members as a @TYPE@.
CREATE FUNCTION bitset_to_@TYPE@(bitset) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_bitset_to_@TYPE@' @PURE@;
CREATE CAST (bitset AS @TYPE@) WITH FUNCTION bitset_to_@TYPE@(bitset);

--@ end

--: The positions of the set bits, in the order of set_bit and of Java's BitSet: lowest bit first.
CREATE FUNCTION bitset_from_bytes(bytea) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_bytes' @PURE@;

--: The bytes in which get_bit, or Java's BitSet, finds the members: lowest bit first.
CREATE FUNCTION bitset_to_bytes(bitset) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bitset_to_bytes' @PURE@;
