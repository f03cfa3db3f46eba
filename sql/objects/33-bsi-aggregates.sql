--@ each NAME sum min max
--: Aggregate support: merges two states of bsi_@NAME@_agg or bsi64_@NAME@_agg.
CREATE FUNCTION bsi_@NAME@_combine(bsi_partial, bsi_partial) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@_combine' @PURE_ON_NULL@;
--@ end

--@ each BSI,BITMAP bsi,roaringbitmap bsi64,roaringbitmap64
--: Aggregate support: the state as an index, if its values fit bigint.
CREATE FUNCTION @BSI@_agg_final(bsi_partial) RETURNS @BSI@ AS 'MODULE_PATHNAME', 'bk_@BSI@_agg_final' @PURE_ON_NULL@;

--@ each INPUT @BSI@ @BITMAP@
--: Aggregate support: takes the oldest row out of a moving frame.
CREATE FUNCTION @BSI@_window_pop(internal, @INPUT@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' @PURE_ON_NULL@;
--@ end

--: Aggregate support: the index of a moving frame.
CREATE FUNCTION @BSI@_window_final(internal) RETURNS @BSI@ AS 'MODULE_PATHNAME', 'bk_@BSI@_window_final' @PURE_ON_NULL@;

--@ each NAME,WHAT sum,sum min,least max,greatest
--: Aggregate support: adds an id and its value to the state.
CREATE FUNCTION @BSI@_@NAME@_trans(bsi_partial, bigint, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_@BSI@_@NAME@_trans' @PURE_ON_NULL@;

--: An index of the @WHAT@ of each id's values. Rows with a NULL are skipped.
CREATE AGGREGATE @BSI@_@NAME@_agg(id bigint, value bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = @BSI@_@NAME@_trans, COMBINEFUNC = bsi_@NAME@_combine,
    FINALFUNC = @BSI@_agg_final, PARALLEL = SAFE
);

--: Aggregate support: adds an index to the state.
CREATE FUNCTION @BSI@_@NAME@_trans(bsi_partial, @BSI@) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@_combine' @PURE_ON_NULL@;

--: Aggregate support: adds an index to a moving frame.
CREATE FUNCTION @BSI@_@NAME@_window_push(internal, @BSI@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@_window_push' @PURE_ON_NULL@;

--: An index of the @WHAT@ of each id's values in the non-NULL inputs.
CREATE AGGREGATE @BSI@_@NAME@_agg(@BSI@) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = @BSI@_@NAME@_trans, COMBINEFUNC = bsi_@NAME@_combine,
    FINALFUNC = @BSI@_agg_final,
    MSTYPE = internal, MSFUNC = @BSI@_@NAME@_window_push, MINVFUNC = @BSI@_window_pop,
    MFINALFUNC = @BSI@_window_final, PARALLEL = SAFE
);
--@ end

--: Aggregate support: counts a row for its id.
CREATE FUNCTION @BSI@_count_trans(bsi_partial, bigint) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_@BSI@_count_trans' @PURE_ON_NULL@;

--: An index of how many rows each non-NULL id has.
CREATE AGGREGATE @BSI@_count_agg(id bigint) (
    STYPE = bsi_partial, SSPACE = 2048, SFUNC = @BSI@_count_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = @BSI@_agg_final, PARALLEL = SAFE
);

--: Aggregate support: counts a bitmap for each of its members.
CREATE FUNCTION @BSI@_tally_trans(bsi_partial, @BITMAP@) RETURNS bsi_partial
    AS 'MODULE_PATHNAME', 'bk_@BSI@_tally_trans' @PURE_ON_NULL@;

--: Aggregate support: adds a bitmap to a moving frame.
CREATE FUNCTION @BSI@_tally_window_push(internal, @BITMAP@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@BSI@_tally_window_push' @PURE_ON_NULL@;

--: An index of how many of the non-NULL bitmaps each id is in.
CREATE AGGREGATE @BSI@_tally_agg(@BITMAP@) (
    STYPE = bsi_partial, SSPACE = 32768, SFUNC = @BSI@_tally_trans, COMBINEFUNC = bsi_sum_combine,
    FINALFUNC = @BSI@_agg_final,
    MSTYPE = internal, MSFUNC = @BSI@_tally_window_push, MINVFUNC = @BSI@_window_pop,
    MFINALFUNC = @BSI@_window_final, PARALLEL = SAFE
);
--@ end
