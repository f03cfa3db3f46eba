--@ each BSI,BITMAP bsi,roaringbitmap bsi64,roaringbitmap64
--: The value of an id, or NULL if the id is absent.
CREATE FUNCTION @BSI@_get(b @BSI@, id bigint) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_@BSI@_get' @PURE@ COST 10;

--: The ids that have a value.
CREATE FUNCTION @BSI@_ids(b @BSI@) RETURNS @BITMAP@ AS 'MODULE_PATHNAME', 'bk_@BSI@_to_ids' @PURE@ COST 10;

--: The number of ids that have a value.
CREATE FUNCTION @BSI@_cardinality(b @BSI@) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_cardinality' @PURE@;
CREATE OPERATOR # (RIGHTARG = @BSI@, FUNCTION = @BSI@_cardinality);

--: Planner support: the number of rows that @BSI@_iterate returns.
CREATE FUNCTION @BSI@_iterate_support(internal) RETURNS internal AS 'MODULE_PATHNAME', 'bk_bsi_iterate_support' @PURE@;

--: The ids in unsigned order, with their values, as rows.
CREATE FUNCTION @BSI@_iterate(b @BSI@) RETURNS TABLE (id bigint, value bigint)
    AS 'MODULE_PATHNAME', 'bk_bsi_iterate' @PURE@ SUPPORT @BSI@_iterate_support;

--@ each NAME,SYMBOL eq,= ne,<> lt,< le,<= gt,> ge,>=
--: The ids whose value is @SYMBOL@ the given one.
CREATE FUNCTION @BSI@_@NAME@(b @BSI@, value bigint) RETURNS @BITMAP@
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;
--@ end

--: The ids whose value is at least low, and less than high.
CREATE FUNCTION @BSI@_range(b @BSI@, low bigint, high bigint) RETURNS @BITMAP@
    AS 'MODULE_PATHNAME', 'bk_bsi_range' @PURE@ COST 10;

--@ each NAME,RESULT,WHAT sum,numeric,sum avg,numeric,mean min,bigint,least max,bigint,greatest
--: The @WHAT@ of the values, or NULL if there are none.
CREATE FUNCTION @BSI@_@NAME@(b @BSI@) RETURNS @RESULT@
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;

--: The @WHAT@ of an audience's values, or NULL if it has none.
CREATE FUNCTION @BSI@_@NAME@(b @BSI@, audience @BITMAP@) RETURNS @RESULT@
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;
--@ end

--: The value that percentile_disc would give.
CREATE FUNCTION @BSI@_quantile(b @BSI@, fraction float8) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_quantile' @PURE@ COST 10;

--: The value that percentile_disc would give for an audience.
CREATE FUNCTION @BSI@_quantile(b @BSI@, fraction float8, audience @BITMAP@) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bsi_quantile' @PURE@ COST 10;

--: How many values width_bucket would put in each bucket.
CREATE FUNCTION @BSI@_histogram(b @BSI@, bounds bigint[]) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bsi_histogram' @PURE@ COST 10;

--: How many of an audience's values width_bucket would put in each bucket.
CREATE FUNCTION @BSI@_histogram(b @BSI@, bounds bigint[], audience @BITMAP@) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'bk_bsi_histogram' @PURE@ COST 10;

--@ each NAME,WHICH top,greatest bottom,least
--: The k ids with the @WHICH@ values. Ties go to the id that comes first in unsigned order.
CREATE FUNCTION @BSI@_@NAME@(b @BSI@, k bigint) RETURNS @BITMAP@
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;

--: The k ids of an audience with the @WHICH@ values. Ties go to the id that comes first in unsigned order.
CREATE FUNCTION @BSI@_@NAME@(b @BSI@, k bigint, audience @BITMAP@) RETURNS @BITMAP@
    AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;
--@ end
--@ end
