--@ each width
--: Planner support: tells the planner how many keys an index condition has.
CREATE FUNCTION @RB@_index_keys_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_index_keys_support' @PURE@;

--: Planner support: the members of a bitmap, as the keys of an index condition.
CREATE FUNCTION @RB@_index_keys(bitmap @TYPE@, expected bigint, internal) RETURNS @MEMBER@[]
    AS 'MODULE_PATHNAME', 'bk_@RB@_index_keys' @PURE_ON_NULL@ SUPPORT @RB@_index_keys_support;
--@ end

--: Planner support: evaluates the set of a membership test once, if it is the same for all rows.
CREATE FUNCTION bitkit_probe_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_probe_support' @PURE@;

ALTER FUNCTION bitset_contains(bitset, bigint) SUPPORT bitkit_probe_support;
ALTER FUNCTION bitset_containedby(bigint, bitset) SUPPORT bitkit_probe_support;
--@ each FILTER bloom counting_bloom
--@ each key
ALTER FUNCTION bloom_contains(@FILTER@, @KEY@) SUPPORT bitkit_probe_support;
ALTER FUNCTION bloom_contained(@KEY@, @FILTER@) SUPPORT bitkit_probe_support;
--@ end
--@ end
