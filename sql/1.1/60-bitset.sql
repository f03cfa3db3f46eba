--: The positions of the set bits, in the order of set_bit and of Java's BitSet: lowest bit first.
CREATE FUNCTION bitset_from_bytes(bytea) RETURNS bitset
    AS 'MODULE_PATHNAME', 'bk_bitset_from_bytes' @PURE@;

--: The bytes in which get_bit, or Java's BitSet, finds the members: lowest bit first.
CREATE FUNCTION bitset_to_bytes(bitset) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bitset_to_bytes' @PURE@;

ALTER FUNCTION bitset_set(bitset, bigint, boolean) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_add(bitset, bigint) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_add(bigint, bitset) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bitset_remove(bitset, bigint) SUPPORT bitkit_in_place_support;

--@ each NAME fill clear flip
ALTER FUNCTION bitset_@NAME@(bitset, bigint, bigint) SUPPORT bitkit_in_place_support;
--@ end

--@ each NAME and or xor andnot
ALTER FUNCTION bitset_@NAME@(bitset, bitset) SUPPORT bitkit_in_place_support;
--@ end
