-- More key types for native sketches. With a form for numeric, a smallint or an integer could be
-- cast to that as well as to bigint, so each has a form of its own, which builds what bigint does.

--@ each KEY smallint integer date timestamp timestamptz numeric inet
--: The sketch with a key added. A NULL key is skipped.
CREATE FUNCTION hll_insert(sketch hll, key @KEY@) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_@KEY@' @PURE_ON_NULL@ SUPPORT bitkit_in_place_support;

--: The sketch with an array's keys added. NULLs are skipped.
CREATE FUNCTION hll_insert_many(sketch hll, keys @KEY@[]) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_insert_many_@KEY@' @PURE_ON_NULL@;

--: Aggregate support: adds a key to a state of 2^log2m registers.
CREATE FUNCTION hll_agg_step(hll, @KEY@, integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_@KEY@' @PURE_ON_NULL@;

--: A native sketch of the keys, with 2^log2m registers.
CREATE AGGREGATE hll_agg(key @KEY@, log2m integer) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
--@ end

--@ each KEY smallint integer date timestamp timestamptz numeric inet record
--: Aggregate support: adds a key to the state.
CREATE FUNCTION hll_agg_step(hll, @KEY@) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_agg_step_@KEY@' @PURE_ON_NULL@;

--: About count(DISTINCT key): exact to 1,536, and with 0.81% standard error beyond.
CREATE AGGREGATE approx_count_distinct(key @KEY@) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_count_final,
    PARALLEL = SAFE
);
--@ end

-- Rows have no stable encoding, so no sketch of them can be stored.
--@ each KEY smallint integer date timestamp timestamptz numeric inet
--: A native sketch of the keys, with 0.81% standard error.
CREATE AGGREGATE hll_agg(key @KEY@) (
    SFUNC = hll_agg_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    PARALLEL = SAFE
);
--@ end

--@ each key
ALTER FUNCTION hll_insert(hll, @KEY@) SUPPORT bitkit_in_place_support;
--@ end
