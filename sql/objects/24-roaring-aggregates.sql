--@ each width
--: Aggregate support: the state as a bitmap.
CREATE FUNCTION @RB@_agg_final(@TYPE@) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_agg_final' @PURE@;

--: Aggregate support: the number of members in the state.
CREATE FUNCTION @RB@_agg_cardinality_final(@TYPE@) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_agg_cardinality_final' @PURE@;

--: Aggregate support: takes the oldest row out of a moving frame.
CREATE FUNCTION @RB@_window_pop(internal, @TYPE@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_window_pop' @PURE_ON_NULL@;

--: Aggregate support: the bitmap of a moving frame.
CREATE FUNCTION @RB@_window_final(internal) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_window_final' @PURE_ON_NULL@;

--: Aggregate support: the number of members in a moving frame's bitmap.
CREATE FUNCTION @RB@_window_cardinality_final(internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_@RB@_window_cardinality_final' @PURE_ON_NULL@;

--@ each NAME,RESULT and,intersection or,union xor,exclusive-or
--: Aggregate support: folds a bitmap, or another state, into the @RESULT@.
CREATE FUNCTION @RB@_@NAME@_trans(@TYPE@, @TYPE@) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@_trans' @PURE_ON_NULL@;

--: Aggregate support: adds a row to the @RESULT@ of a moving frame.
CREATE FUNCTION @RB@_@NAME@_window_push(internal, @TYPE@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_@NAME@_window_push' @PURE_ON_NULL@;

--@ each COUNT,WHAT ,members _cardinality,size
--: The @WHAT@ of the @RESULT@ of the non-NULL inputs.
CREATE AGGREGATE @RB@_@NAME@@COUNT@_agg(@TYPE@) (
    STYPE = @TYPE@, SSPACE = 8192, SFUNC = @RB@_@NAME@_trans, COMBINEFUNC = @RB@_@NAME@_trans,
    FINALFUNC = @RB@_agg@COUNT@_final,
    MSTYPE = internal, MSFUNC = @RB@_@NAME@_window_push, MINVFUNC = @RB@_window_pop,
    MFINALFUNC = @RB@_window@COUNT@_final, PARALLEL = SAFE
);
--@ end
--@ end

--: Aggregate support: the state as a bitmap, which is empty for no rows.
CREATE FUNCTION @RB@_agg_set_final(@TYPE@) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@RB@_agg_final' @PURE_ON_NULL@;

--@ each NAME,INPUT,FINAL build_agg,@MEMBER@,final agg,bigint,set_final
--: Aggregate support: adds a member to the state.
CREATE FUNCTION @RB@_@NAME@_trans(@TYPE@, @INPUT@) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_build_trans' @PURE_ON_NULL@;

--: The set of the non-NULL inputs.
CREATE AGGREGATE @RB@_@NAME@(@INPUT@) (
    STYPE = @TYPE@, SSPACE = 1024, SFUNC = @RB@_@NAME@_trans, COMBINEFUNC = @RB@_or_trans,
    FINALFUNC = @RB@_agg_@FINAL@, PARALLEL = SAFE
);
--@ end

--@ each ID uuid text
--: Aggregate support: refuses an id that is not a number.
CREATE FUNCTION @RB@_other_id_trans(@TYPE@, @ID@) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_other_id_trans' @PURE_ON_NULL@;

--: Internal: an error that tells how to number such ids with a dictionary.
CREATE AGGREGATE @RB@_agg(@ID@) (STYPE = @TYPE@, SFUNC = @RB@_other_id_trans, FINALFUNC = @RB@_agg_set_final);
--@ end
--@ end
