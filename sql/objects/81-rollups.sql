--: Creates a view that always equals a GROUP BY query over one table, and is kept up to date as the table changes.
CREATE FUNCTION bitkit_rollup_create(name text, query text, on_delete text DEFAULT 'subtract') RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_create' LANGUAGE c;

--: Drops a rollup, with its triggers and the tables behind it.
CREATE FUNCTION bitkit_rollup_drop(name regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_drop' LANGUAGE c;

--: Computes a rollup again from the rows that its table holds now, and puts its triggers in order.
CREATE FUNCTION bitkit_rollup_rebuild(name regclass, discard_history boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_rebuild' LANGUAGE c;

--: Makes a rollup that keeps history readable again, without the rows that it has missed.
CREATE FUNCTION bitkit_rollup_resume(name regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_resume' LANGUAGE c;

--: Merges the parts of each group of a rollup now, and returns how many fewer there are.
CREATE FUNCTION bitkit_rollup_compact(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_compact' LANGUAGE c;

--@ each TYPE,SYMBOL roaringbitmap,bk_bitkit_rollup_forget roaringbitmap64,bk_bitkit_rollup_forget64
--: Erases ids from the bitmap and bsi columns of a rollup that keeps history.
CREATE FUNCTION bitkit_rollup_forget(name regclass, ids @TYPE@, columns text[] DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', '@SYMBOL@' LANGUAGE c;
--@ end

--: Internal: the rows of bitkit_rollups.
CREATE FUNCTION bitkit_rollup_list(OUT name regclass, OUT source regclass, OUT on_delete text, OUT parts regclass,
                                   OUT problem text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_list' LANGUAGE c STABLE ROWS 10;

--: Internal: how many parts a full compaction would save.
CREATE FUNCTION bitkit_rollup_backlog(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_backlog' LANGUAGE c STABLE STRICT COST 10000;

CREATE VIEW bitkit_rollups AS
    SELECT name, source, on_delete, pg_catalog.pg_total_relation_size(parts) AS size,
           bitkit_rollup_backlog(name) AS backlog, problem
    FROM bitkit_rollup_list();
COMMENT ON VIEW bitkit_rollups IS 'Each rollup''s table, size in bytes, unmerged parts, and what stops it being read.';
GRANT SELECT ON bitkit_rollups TO PUBLIC;
