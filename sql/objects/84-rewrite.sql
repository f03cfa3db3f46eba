--: Makes a rollup that answers a query for any values of its constants, and accelerates the table.
CREATE FUNCTION bitkit_rollup_for(name text, query text, dry_run boolean DEFAULT false, fill boolean DEFAULT true)
    RETURNS text AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_for' LANGUAGE c;

--: Says of each rollup of a query's tables that it is used, or why it is not.
CREATE FUNCTION bitkit_explain(query text) RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'bk_bitkit_explain' LANGUAGE c STRICT ROWS 5;
