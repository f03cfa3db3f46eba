--@ each width
--: Aggregate support: finds how far each id got.
CREATE FUNCTION @RB@_funnel_final(internal) RETURNS @TYPE@[] AS 'MODULE_PATHNAME', 'bk_@RB@_funnel_final' @PURE@;

--@ each AT,WITHIN,PLAIN,SYMBOL bigint,bigint,trans,trans timestamp,interval,trans,trans_interval timestamptz,interval,trans,trans_interval date,interval,trans_date,trans_date
--: Aggregate support: records an event.
CREATE FUNCTION @RB@_funnel_trans(internal, bigint, @AT@, boolean[]) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_funnel_@PLAIN@' @PURE_ON_NULL@;

--: Aggregate support: records an event.
CREATE FUNCTION @RB@_funnel_trans(internal, bigint, @AT@, boolean[], @WITHIN@) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_@RB@_funnel_@SYMBOL@' @PURE_ON_NULL@;

--: For each step, the ids that did it and all the steps before it, in order.
CREATE AGGREGATE @RB@_funnel_agg(id bigint, at @AT@, steps boolean[]) (
    STYPE = internal, SSPACE = 1152, SFUNC = @RB@_funnel_trans, FINALFUNC = @RB@_funnel_final, PARALLEL = SAFE
);

--: For each step, the ids that did it and all the steps before it, in order and within a time of the first.
CREATE AGGREGATE @RB@_funnel_agg(id bigint, at @AT@, steps boolean[], "within" @WITHIN@) (
    STYPE = internal, SSPACE = 1152, SFUNC = @RB@_funnel_trans, FINALFUNC = @RB@_funnel_final, PARALLEL = SAFE
);
--@ end
--@ end
