--: What this backend's cache of stored values holds, and how often a read was served from memory.
CREATE FUNCTION bitkit_cache_stats(OUT entries bigint, OUT bytes bigint, OUT hits bigint, OUT misses bigint)
    AS 'MODULE_PATHNAME', 'bk_cache_stats' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;

--: Planner support: turns the count of a set operation into a kernel that builds no set.
CREATE FUNCTION bitkit_fuse_count(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_fuse_count' @PURE@;

--: What the cache that all backends share holds. Its capacity is 0 unless bitkit is preloaded.
CREATE FUNCTION bitkit_shared_cache_stats(
    OUT capacity bigint, OUT entries bigint, OUT bytes bigint, OUT pinned bigint, OUT stores bigint, OUT evictions bigint)
    AS 'MODULE_PATHNAME', 'bk_shared_cache_stats' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;

--: Planner support: lets PL/pgSQL change a variable in place, from PostgreSQL 18.
CREATE FUNCTION bitkit_in_place_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_in_place_support' @PURE@;

--: Planner support: evaluates the set of a membership test once, if it is the same for all rows.
CREATE FUNCTION bitkit_probe_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_probe_support' @PURE@;

--: Planner support: loads bitkit in time for a session's first query to use the batch scan.
CREATE FUNCTION bitkit_batch_scan_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_batch_scan_support' @PURE@;
