CREATE TYPE rb_agg_state;

--: Reads and validates an aggregate state in hex.
CREATE FUNCTION rb_agg_state_in(cstring) RETURNS rb_agg_state AS 'MODULE_PATHNAME', 'bk_rb_agg_state_in' @PURE@;

--: Prints an aggregate state in hex.
CREATE FUNCTION rb_agg_state_out(rb_agg_state) RETURNS cstring AS 'MODULE_PATHNAME', 'bk_rb_agg_state_out' @PURE@;

--: Reads and validates an aggregate state.
CREATE FUNCTION rb_agg_state_recv(internal) RETURNS rb_agg_state
    AS 'MODULE_PATHNAME', 'bk_rb_agg_state_recv' @PURE@;

--: Writes an aggregate state.
CREATE FUNCTION rb_agg_state_send(rb_agg_state) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_rb_send' @PURE@;

CREATE TYPE rb_agg_state (
    INPUT = rb_agg_state_in, OUTPUT = rb_agg_state_out, RECEIVE = rb_agg_state_recv, SEND = rb_agg_state_send,
    INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external
);
COMMENT ON TYPE rb_agg_state IS 'The state of rb_eval_agg and rb_atleast_agg. Not for storing: its format may change.';

--@ each NAME eval atleast
--: Aggregate support: merges two states of rb_@NAME@_agg.
CREATE FUNCTION rb_@NAME@_combine(rb_agg_state, rb_agg_state) RETURNS rb_agg_state
    AS 'MODULE_PATHNAME', 'bk_rb_@NAME@_combine' @PURE_ON_NULL@;
--@ end

--@ each width
--: The distinct tags of a segment expression, in the order written.
CREATE FUNCTION @RB@_eval_tags(expression text) RETURNS text[] AS 'MODULE_PATHNAME', 'bk_rb_eval_tags' @PURE@;

--: Aggregate support: adds a row to its tag.
CREATE FUNCTION @RB@_eval_trans(rb_agg_state, text, text, @TYPE@) RETURNS rb_agg_state
    AS 'MODULE_PATHNAME', 'bk_@RB@_eval_trans' @PURE_ON_NULL@;

--: Aggregate support: evaluates the expression.
CREATE FUNCTION @RB@_eval_final(rb_agg_state) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_eval_final' @PURE_ON_NULL@;

--: The members for whom an expression of tags holds. A tag with no row is an error.
CREATE AGGREGATE @RB@_eval_agg(expression text, tag text, bitmap @TYPE@) (
    STYPE = rb_agg_state, SSPACE = 32768, SFUNC = @RB@_eval_trans, COMBINEFUNC = rb_eval_combine,
    FINALFUNC = @RB@_eval_final, PARALLEL = SAFE
);

--: Aggregate support: adds a row to its tag, and notes whether tags may be missing.
CREATE FUNCTION @RB@_eval_trans(rb_agg_state, text, text, @TYPE@, boolean) RETURNS rb_agg_state
    AS 'MODULE_PATHNAME', 'bk_@RB@_eval_trans' @PURE_ON_NULL@;

--: The members for whom an expression of tags holds. With missing_ok, a tag with no row is the empty set.
CREATE AGGREGATE @RB@_eval_agg(expression text, tag text, bitmap @TYPE@, missing_ok boolean) (
    STYPE = rb_agg_state, SSPACE = 32768, SFUNC = @RB@_eval_trans, COMBINEFUNC = rb_eval_combine,
    FINALFUNC = @RB@_eval_final, PARALLEL = SAFE
);

--: Aggregate support: counts a row's members.
CREATE FUNCTION @RB@_atleast_trans(rb_agg_state, @TYPE@, bigint) RETURNS rb_agg_state
    AS 'MODULE_PATHNAME', 'bk_@RB@_atleast_trans' @PURE_ON_NULL@;

--: Aggregate support: the members that were counted often enough.
CREATE FUNCTION @RB@_atleast_final(rb_agg_state) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_atleast_final' @PURE_ON_NULL@;

--: The members of at least k of the inputs.
CREATE AGGREGATE @RB@_atleast_agg(bitmap @TYPE@, k bigint) (
    STYPE = rb_agg_state, SSPACE = 32768, SFUNC = @RB@_atleast_trans, COMBINEFUNC = rb_atleast_combine,
    FINALFUNC = @RB@_atleast_final, PARALLEL = SAFE
);
--@ end
