-- The views and triggers of rollups call these, so dumps hold their names: none may ever change.

--: Planner support: has a rollup's parts read through their index.
CREATE FUNCTION bitkit_rollup_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_support' @PURE@;

--: Internal: raises an error if a rollup may not match its query.
CREATE FUNCTION bitkit_rollup_check(version integer, on_delete text, query regclass, parts regclass, marks regclass)
    RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_check' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED
    SUPPORT bitkit_rollup_support;

--: Internal: whether a partition still belongs to a rollup's table.
CREATE FUNCTION bitkit_rollup_includes(parts regclass, partition regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_includes' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;

--@ each CHANGE,ROW insert,inserted update,updated delete,deleted
--: Internal: collects each @ROW@ row for a rollup.
CREATE FUNCTION bitkit_rollup_@CHANGE@(name regclass, VARIADIC "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_@CHANGE@' LANGUAGE c;
--@ end

--: Internal: the function of every trigger that bitkit_rollup_create() installs.
CREATE FUNCTION bitkit_rollup_trigger() RETURNS trigger
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_trigger' LANGUAGE c;

--: Aggregate support: collects a part's sums.
CREATE FUNCTION bitkit_rollup_step(internal, bsi_partial) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_step' @PURE_ON_NULL@;

--: Aggregate support: adds up the collected sums.
CREATE FUNCTION bitkit_rollup_sums_final(internal) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_sums_final' @PURE@;

--: Internal: each id's sum over the parts of a rollup.
CREATE AGGREGATE bitkit_rollup_sums(bsi_partial) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_sums_final, PARALLEL = SAFE
);

--@ each W,TYPE ,roaringbitmap 64,roaringbitmap64
--: Aggregate support: collects a part's ids and counts.
CREATE FUNCTION bitkit_rollup_step(internal, @TYPE@, @TYPE@, bsi@W@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_step' @PURE_ON_NULL@;

--@ each NAME,RESULT ids,@TYPE@ counts,bsi@W@
--: Aggregate support: the @NAME@ of the collected parts.
CREATE FUNCTION bitkit_rollup_@NAME@@W@_final(internal) RETURNS @RESULT@
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_@NAME@@W@_final' @PURE@;

--: Internal: the @NAME@ over the parts of a rollup.
CREATE AGGREGATE bitkit_rollup_@NAME@(members @TYPE@, removed @TYPE@, counts bsi@W@) (
    STYPE = internal, SFUNC = bitkit_rollup_step, FINALFUNC = bitkit_rollup_@NAME@@W@_final, PARALLEL = SAFE
);
--@ end

--: Internal: each id's sum over rows, which may pass the range of bigint.
CREATE AGGREGATE bitkit_rollup_sums@W@(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 1024, SFUNC = bsi@W@_sum_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = bsi_partial_final, PARALLEL = SAFE
);

--: Internal: a rollup's sums as an index.
CREATE FUNCTION bitkit_rollup_bsi@W@(sums bsi_partial) RETURNS bsi@W@
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_bsi@W@' @PURE@;

--: Internal: a rollup's sums as an index of the ids that still have rows.
CREATE FUNCTION bitkit_rollup_bsi@W@(sums bsi_partial, ids @TYPE@) RETURNS bsi@W@
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_bsi@W@' @PURE@;
--@ end

--: Aggregate support: the terms of a sum as an array.
CREATE FUNCTION bitkit_rollup_terms_final(internal) RETURNS numeric[]
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_terms_final' @PURE@;

--@ each NAME,INPUT number,numeric terms,numeric[]
--: Aggregate support: adds to the terms of a sum.
CREATE FUNCTION bitkit_rollup_@NAME@_step(internal, @INPUT@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_@NAME@_step' @PURE_ON_NULL@;

--: Internal: a sum from which NaN and the infinities can be subtracted.
CREATE AGGREGATE bitkit_rollup_terms(@INPUT@) (
    STYPE = internal, SSPACE = 256, SFUNC = bitkit_rollup_@NAME@_step, FINALFUNC = bitkit_rollup_terms_final,
    PARALLEL = SAFE
);
--@ end

--: Internal: the sum of the terms.
CREATE FUNCTION bitkit_rollup_total(terms numeric[]) RETURNS numeric
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_total' @PURE@;

--: Internal: the sum of the counting filters in the parts of a rollup.
CREATE AGGREGATE bitkit_rollup_sums(counting_bloom) (
    STYPE = counting_bloom, SSPACE = 524288, SFUNC = counting_bloom_sum_step, FINALFUNC = bloom_agg_final,
    PARALLEL = SAFE
);

--@ each key
--: Internal: the keys of a filter that has yet to be sized.
CREATE AGGREGATE bitkit_rollup_keys(key @KEY@) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_step, PARALLEL = SAFE
);
--@ end

--: Internal: the keys in the parts of a rollup, for a filter that has yet to be sized.
CREATE AGGREGATE bitkit_rollup_keys(bloom_agg_state) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_combine, PARALLEL = SAFE
);

--: Internal: a filter that is sized for the keys in the parts of a rollup.
CREATE AGGREGATE bitkit_rollup_filter(bloom_agg_state) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_combine, FINALFUNC = bloom_collect_final,
    PARALLEL = SAFE
);

--: Internal: the rounded count of the sketches in the parts of a rollup.
CREATE AGGREGATE bitkit_rollup_estimate(hll) (
    STYPE = hll, SSPACE = 16512, SFUNC = hll_union_step, FINALFUNC = hll_count_final, PARALLEL = SAFE
);
