--@ each width
--: Reads and validates a bitmap in another system's format.
CREATE FUNCTION @RB@_import(bytes bytea, format text) RETURNS @TYPE@
    AS 'MODULE_PATHNAME', 'bk_@RB@_import' @PURE@ COST 10;

--: Writes a bitmap in another system's format.
CREATE FUNCTION @RB@_export(bitmap @TYPE@, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_@RB@_export' @PURE@ COST 10;
--@ end
