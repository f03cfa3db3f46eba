--: Sizes each structure for a question about n keys, and recommends one. The universe is the
--: highest id plus one, or NULL if the keys are not integers; an error of 0 asks for exact answers.
CREATE FUNCTION bitkit_advise(
    question text, n float8, universe float8 DEFAULT NULL, error float8 DEFAULT 0,
    OUT structure text, OUT bytes bigint, OUT exact boolean, OUT error float8,
    OUT recommended boolean, OUT reason text
) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_advise_rows' @PURE_ON_NULL@ ROWS 5;
