-- Native sketches, which hash their own keys, and those that hash as Redis does.

--: An empty native sketch of 2^log2m registers.
CREATE FUNCTION hll_create(log2m integer DEFAULT 14) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_create' @PURE@;

--: Aggregate support: the rounded count of a state, or 0 if there were no rows.
CREATE FUNCTION hll_count_final(hll) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_hll_count_final' @PURE_ON_NULL@;

-- With a form for numeric, a smallint or an integer could be cast to that as well as to bigint, so each
-- has a form of its own, which builds what bigint does.
--@ each KEY bigint text uuid bytea smallint integer date timestamp timestamptz numeric inet
--: The sketch with a key added. A NULL key is skipped.
CREATE FUNCTION hll_insert(sketch hll, key @KEY@) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_@KEY@' @PURE_ON_NULL@ @IN_PLACE@;

--: The sketch with an array's keys added. NULLs are skipped.
CREATE FUNCTION hll_insert_many(sketch hll, keys @KEY@[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_@KEY@' @PURE_ON_NULL@;

--: Aggregate support: adds a key to the state.
CREATE FUNCTION hll_agg_step(hll, @KEY@) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_@KEY@' @PURE_ON_NULL@;

--: Aggregate support: adds a key to a state of 2^log2m registers.
CREATE FUNCTION hll_agg_step(hll, @KEY@, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_@KEY@' @PURE_ON_NULL@;

--: A native sketch of the keys, with 0.81% standard error.
CREATE AGGREGATE hll_agg(key @KEY@) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--: A native sketch of the keys, with 2^log2m registers.
CREATE AGGREGATE hll_agg(key @KEY@, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);

--: About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.
CREATE AGGREGATE approx_count_distinct(key @KEY@) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
--@ end

-- Rows have no stable encoding, so no sketch of them can be stored.
--@ each KEY record
--: Aggregate support: adds a key to the state.
CREATE FUNCTION hll_agg_step(hll, @KEY@) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_@KEY@' @PURE_ON_NULL@;

--: About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.
CREATE AGGREGATE approx_count_distinct(key @KEY@) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
--@ end

-- These are hashed as integers, so a stored sketch could not tell them from those.
--@ each COUNTED float8 boolean
--: Aggregate support: adds a key to the state.
CREATE FUNCTION hll_agg_step(hll, @COUNTED@) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_@COUNTED@' @PURE_ON_NULL@;

--: About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.
CREATE AGGREGATE approx_count_distinct(key @COUNTED@) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
--@ end

--: The sketch in a Redis HyperLogLog string, as GET returns it.
CREATE FUNCTION hll_from_redis(string bytea) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_from_redis' @PURE@;

--: A sketch that has Redis's hash, as a string for SET.
CREATE FUNCTION hll_to_redis(sketch hll) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_hll_to_redis' @PURE@;

--: Aggregate support: adds a key to the state with Redis's hash.
CREATE FUNCTION hll_redis_step(hll, text) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_redis_step' @PURE_ON_NULL@;

--: The sketch that Redis's PFADD builds from the keys.
CREATE AGGREGATE hll_redis_agg(key text) (
    SFUNC = hll_redis_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
