--: What this backend's cache of stored values holds, and how often a read was served from memory.
CREATE FUNCTION bitkit_cache_stats(OUT entries bigint, OUT bytes bigint, OUT hits bigint, OUT misses bigint)
    AS 'MODULE_PATHNAME', 'bk_cache_stats' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;

--: Planner support: turns the count of a set operation into a kernel that builds no set.
CREATE FUNCTION bitkit_fuse_count(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_fuse_count' @PURE@;
