-- A state's size follows from the data or the arguments. SSPACE is that of a filter for 100,000
-- keys at 1%, or of 10,000 collected keys.

--@ each FILTER bloom counting_bloom
--: Aggregate support: finishes a filter.
CREATE FUNCTION bloom_agg_final(@FILTER@) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_bloom_agg_final' @PURE@;
--@ end

--: Aggregate support: drops the oldest filter from a moving window.
CREATE FUNCTION bloom_window_pop(internal, bloom) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' @PURE_ON_NULL@;

--@ each OP,RESULT or,union and,intersection
--: Aggregate support: takes a filter into the @RESULT@.
CREATE FUNCTION bloom_@OP@_step(bloom, bloom) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_@OP@_step' @PURE_ON_NULL@ COST 10;

--: Aggregate support: takes a filter into a moving window's @RESULT@.
CREATE FUNCTION bloom_@OP@_window_step(internal, bloom) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bloom_@OP@_window_step' @PURE_ON_NULL@ COST 10;

--: Aggregate support: the @RESULT@ of a moving window.
CREATE FUNCTION bloom_@OP@_window_final(internal) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_@OP@_window_final' @PURE_ON_NULL@ COST 10;

--: The @RESULT@ of filters of one shape.
CREATE AGGREGATE bloom_@OP@_agg(bloom) (
    STYPE = bloom, SSPACE = 131072, SFUNC = bloom_@OP@_step, COMBINEFUNC = bloom_@OP@_step,
    FINALFUNC = bloom_agg_final, PARALLEL = SAFE,
    MSTYPE = internal, MSFUNC = bloom_@OP@_window_step, MINVFUNC = bloom_window_pop,
    MFINALFUNC = bloom_@OP@_window_final
);
--@ end

--: Aggregate support: adds up the counters of two filters.
CREATE FUNCTION counting_bloom_sum_step(counting_bloom, counting_bloom) RETURNS counting_bloom
    AS 'MODULE_PATHNAME', 'bk_counting_bloom_sum_step' @PURE_ON_NULL@ COST 10;

--: Aggregate support: unites two sets of collected keys.
CREATE FUNCTION bloom_collect_combine(bloom_agg_state, bloom_agg_state) RETURNS bloom_agg_state
    AS 'MODULE_PATHNAME', 'bk_bloom_collect_combine' @PURE_ON_NULL@ COST 10;

--: Aggregate support: builds a filter sized for the collected keys.
CREATE FUNCTION bloom_collect_final(bloom_agg_state) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_collect_final' @PURE@ COST 10;

--@ each key
--: Aggregate support: collects a key.
CREATE FUNCTION bloom_collect_step(bloom_agg_state, @KEY@) RETURNS bloom_agg_state
    AS 'MODULE_PATHNAME', 'bk_bloom_collect_step_@KEY@' @PURE_ON_NULL@;

--: A filter of the keys, sized to err at 1% with as many as were distinct.
CREATE AGGREGATE bloom_agg(key @KEY@) (
    STYPE = bloom_agg_state, SSPACE = 147456, SFUNC = bloom_collect_step,
    COMBINEFUNC = bloom_collect_combine, FINALFUNC = bloom_collect_final, PARALLEL = SAFE
);

--@ each FILTER,COMBINE,SPACE bloom,bloom_or_step,131072 counting_bloom,counting_bloom_sum_step,524288
--: Aggregate support: adds a key.
CREATE FUNCTION @FILTER@_agg_step(@FILTER@, @KEY@, float8) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_@FILTER@_agg_step_@KEY@' @PURE_ON_NULL@;

--: Aggregate support: adds a key.
CREATE FUNCTION @FILTER@_agg_step(@FILTER@, @KEY@, float8, float8) RETURNS @FILTER@
    AS 'MODULE_PATHNAME', 'bk_@FILTER@_agg_step_@KEY@' @PURE_ON_NULL@;

--: A filter of the keys, sized to err at 1% at this capacity.
CREATE AGGREGATE @FILTER@_agg(key @KEY@, capacity float8) (
    STYPE = @FILTER@, SSPACE = @SPACE@, SFUNC = @FILTER@_agg_step, COMBINEFUNC = @COMBINE@,
    FINALFUNC = bloom_agg_final, PARALLEL = SAFE
);

--: A filter of the keys, sized to err at this rate at this capacity.
CREATE AGGREGATE @FILTER@_agg(key @KEY@, capacity float8, error float8) (
    STYPE = @FILTER@, SSPACE = @SPACE@, SFUNC = @FILTER@_agg_step, COMBINEFUNC = @COMBINE@,
    FINALFUNC = bloom_agg_final, PARALLEL = SAFE
);
--@ end
--@ end
