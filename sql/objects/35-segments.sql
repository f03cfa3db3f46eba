-- PARALLEL RESTRICTED, because the source may be a temporary table.

--@ each width
--: The members for whom an expression of tags and day windows holds, read from a table or view.
CREATE FUNCTION @RB@_segment(
    source regclass, expression text, as_of date DEFAULT current_date, missing_ok boolean DEFAULT false
) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_segment' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
--@ end
