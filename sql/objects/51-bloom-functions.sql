-- A capacity is a float8 so that it can be written 1e6, which no integer type takes implicitly.

--: The textbook bits and hashes for a capacity and an error rate, and the bytes that bitkit will use.
CREATE FUNCTION bloom_parameters(capacity float8, error float8 DEFAULT 0.01,
                                 OUT bits bigint, OUT hashes integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME', 'bk_bloom_parameters' @PURE@;

--@ each FILTER bloom counting_bloom
--: An empty filter that errs at this rate once it holds this many keys.
CREATE FUNCTION @FILTER@_create(capacity float8, error float8 DEFAULT 0.01) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_@FILTER@_create' @PURE@ COST 10;

--: An estimate of the distinct keys in a filter.
CREATE FUNCTION bloom_cardinality(filter @FILTER@) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bloom_cardinality' @PURE@ COST 10;

CREATE OPERATOR # (RIGHTARG = @FILTER@, FUNCTION = bloom_cardinality);

--: What a filter was sized for, its shape, how full it is and how often it errs now.
CREATE FUNCTION bloom_info(filter @FILTER@, OUT capacity bigint, OUT error float8, OUT bits bigint,
                           OUT hashes integer, OUT key_type text, OUT fill float8,
                           OUT false_positive_rate float8, OUT cardinality bigint, OUT bytes bigint)
    AS 'MODULE_PATHNAME', 'bk_bloom_info' @PURE@ COST 10;

--@ each key
--: The filter with a key added. A NULL key is skipped.
CREATE FUNCTION bloom_add(filter @FILTER@, key @KEY@) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_bloom_add_@KEY@' @PURE_ON_NULL@ COST 10 @IN_PLACE@;

--: The filter with an array's keys added. NULLs are skipped.
CREATE FUNCTION bloom_add_many(filter @FILTER@, keys @KEY@[]) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_bloom_add_many_@KEY@' @PURE_ON_NULL@ COST 10 @IN_PLACE@;

--: False if the key is absent from the filter, true if it may be present.
CREATE FUNCTION bloom_contains(filter @FILTER@, key @KEY@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bloom_contains_@KEY@' @PURE@ SUPPORT bitkit_probe_support;

--: False if the key is absent from the filter, true if it may be present.
CREATE FUNCTION bloom_contained(key @KEY@, filter @FILTER@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bloom_contained_@KEY@' @PURE@ SUPPORT bitkit_probe_support;

-- Not matchingsel: it would probe sampled filters while planning, and fail on another key type.
CREATE OPERATOR @> (
    LEFTARG = @FILTER@, RIGHTARG = @KEY@, FUNCTION = bloom_contains,
    COMMUTATOR = <@, RESTRICT = contsel, JOIN = contjoinsel
);
CREATE OPERATOR <@ (
    LEFTARG = @KEY@, RIGHTARG = @FILTER@, FUNCTION = bloom_contained,
    COMMUTATOR = @>, RESTRICT = contsel, JOIN = contjoinsel
);
--@ end
--@ end

--@ each key
--: The filter with one addition of a key undone. Remove only keys that were added.
CREATE FUNCTION bloom_remove(filter counting_bloom, key @KEY@) RETURNS counting_bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_remove_@KEY@' @PURE_ON_NULL@ COST 10 @IN_PLACE@;

--: The filter with one addition of each element undone. Remove only keys that were added.
CREATE FUNCTION bloom_remove_many(filter counting_bloom, keys @KEY@[]) RETURNS counting_bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_remove_many_@KEY@' @PURE_ON_NULL@ COST 10 @IN_PLACE@;
--@ end

--: The filter of the keys in either of two filters of one shape.
CREATE FUNCTION bloom_or(bloom, bloom) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_or' @PURE@ COST 10;

--: A filter that holds the keys in both of two filters of one shape.
CREATE FUNCTION bloom_and(bloom, bloom) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_and' @PURE@ COST 10;

CREATE OPERATOR | (LEFTARG = bloom, RIGHTARG = bloom, FUNCTION = bloom_or, COMMUTATOR = |);
CREATE OPERATOR & (LEFTARG = bloom, RIGHTARG = bloom, FUNCTION = bloom_and, COMMUTATOR = &);

--: An estimate of the keys that two filters share. The cardinality of their intersection overstates it.
CREATE FUNCTION bloom_and_cardinality(bloom, bloom) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bloom_and_cardinality' @PURE@ COST 10;

--: Reads a Bloom filter that another program built, in format parquet or guava, with keys of this type.
CREATE FUNCTION bloom_import(bytes bytea, format text, key_type regtype) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_import' @PURE@ COST 10;

--: Writes an imported Bloom filter back in the format that it came from.
CREATE FUNCTION bloom_export(filter bloom, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bloom_export' @PURE@ COST 10;
