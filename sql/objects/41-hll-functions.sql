-- What works on sketches of either kind.

--: The union of two sketches.
CREATE FUNCTION hll_union(hll, hll) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_union' @PURE@;
CREATE OPERATOR || (LEFTARG = hll, RIGHTARG = hll, FUNCTION = hll_union);

--: The sketch at a lower precision.
CREATE FUNCTION hll_fold(sketch hll, log2m integer) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_fold_to' @PURE@;

--: About how many distinct keys a sketch holds.
CREATE FUNCTION hll_cardinality(hll) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_hll_cardinality' @PURE@;
CREATE OPERATOR # (RIGHTARG = hll, FUNCTION = hll_cardinality);

--: About how many distinct keys a sketch holds, without the bias of version 1's estimator.
CREATE FUNCTION hll_estimate(sketch hll) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_hll_estimate' @PURE@;

--: A range that holds the true count with the given probability.
CREATE FUNCTION hll_bounds(sketch hll, confidence float8 DEFAULT 0.95, OUT low float8, OUT high float8)
    AS 'MODULE_PATHNAME', 'bk_hll_bounds' @PURE@;

--: About how many keys are in both sketches.
CREATE FUNCTION hll_and_cardinality(a hll, b hll) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_hll_and_cardinality' @PURE@ COST 1000;

--: About how many keys are in the first sketch and not in the second.
CREATE FUNCTION hll_andnot_cardinality(a hll, b hll) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_hll_andnot_cardinality' @PURE@ COST 1000;

--: About what share of the keys in either sketch is in both.
CREATE FUNCTION hll_jaccard(a hll, b hll) RETURNS float8
    AS 'MODULE_PATHNAME', 'bk_hll_jaccard' @PURE@ COST 1000;

--@ each FIELD schema_version type log2m regwidth sparseon
--: The @FIELD@ in the header of a sketch.
CREATE FUNCTION hll_@FIELD@(hll) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_hll_@FIELD@' @PURE@;
--@ end

--: How many hashes a sketch holds exactly: as specified (-1 is automatic), and in effect.
CREATE FUNCTION hll_expthresh(hll, OUT specified bigint, OUT effective bigint)
    AS 'MODULE_PATHNAME', 'bk_hll_expthresh' @PURE@;

--: The parameters and content of a sketch, for reading.
CREATE FUNCTION hll_print(hll) RETURNS cstring
    AS 'MODULE_PATHNAME', 'bk_hll_print' @PURE@;

--: Aggregate support: unites a sketch or a partial state with the state.
CREATE FUNCTION hll_union_step(hll, hll) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_union_step' @PURE_ON_NULL@;

--: Aggregate support: the sketch in a state.
CREATE FUNCTION hll_final(hll) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_final' @PURE@;

--: Aggregate support: a sketch enters a moving frame.
CREATE FUNCTION hll_window_push(internal, hll) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_hll_window_push' @PURE_ON_NULL@;

--: Aggregate support: the oldest sketch leaves a moving frame.
CREATE FUNCTION hll_window_pop(internal, hll) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_hll_window_pop' @PURE_ON_NULL@;

--: Aggregate support: the union of a moving frame.
CREATE FUNCTION hll_window_final(internal) RETURNS hll
    AS 'MODULE_PATHNAME', 'bk_hll_window_final' LANGUAGE c STABLE PARALLEL SAFE;

-- Each SSPACE is the most that a state takes at the default precision: a byte a register.

--: The union of sketches.
CREATE AGGREGATE hll_union_agg(hll) (
    SFUNC = hll_union_step, STYPE = hll, SSPACE = 16512, COMBINEFUNC = hll_union_step, FINALFUNC = hll_final,
    MSFUNC = hll_window_push, MINVFUNC = hll_window_pop, MSTYPE = internal, MFINALFUNC = hll_window_final,
    PARALLEL = SAFE
);
