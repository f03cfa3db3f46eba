--: Planner support: lets PL/pgSQL change a variable in place, from PostgreSQL 18.
CREATE FUNCTION bitkit_in_place_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bk_in_place_support' @PURE@;
