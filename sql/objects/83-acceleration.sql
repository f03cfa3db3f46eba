--: Lets ordinary SQL on a table and its partitions use the batch scan and the table's rollups.
CREATE FUNCTION bitkit_accelerate(name regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_accelerate' LANGUAGE c STRICT;

--: Undoes bitkit_accelerate.
CREATE FUNCTION bitkit_decelerate(name regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_decelerate' LANGUAGE c STRICT;

--: Internal: a statistics object on a call of this marks a table as accelerated.
CREATE FUNCTION bitkit_accelerated_mark(is_own boolean) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_accelerated_mark' LANGUAGE c STABLE STRICT PARALLEL SAFE SUPPORT bitkit_batch_scan_support;

CREATE VIEW bitkit_accelerated AS
    SELECT DISTINCT s.stxrelid::pg_catalog.regclass AS name
    FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_statistic_ext s ON s.oid = d.objid AND s.tableoid = d.classid
    WHERE d.refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass
      AND d.refobjid = 'bitkit_accelerated_mark'::pg_catalog.regproc::pg_catalog.oid
      AND pg_catalog.pg_get_expr(s.stxexprs, s.stxrelid) OPERATOR(pg_catalog.~~) '%(true)';
COMMENT ON VIEW bitkit_accelerated IS 'The tables that bitkit_accelerate has been called on.';
GRANT SELECT ON bitkit_accelerated TO PUBLIC;
