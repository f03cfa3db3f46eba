--: What the cache that all backends share holds. Its capacity is 0 unless bitkit is preloaded.
CREATE FUNCTION bitkit_shared_cache_stats(
    OUT capacity bigint, OUT entries bigint, OUT bytes bigint, OUT pinned bigint, OUT stores bigint, OUT evictions bigint)
    AS 'MODULE_PATHNAME', 'bk_shared_cache_stats' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
