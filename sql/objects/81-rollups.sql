--: Creates a view that always equals a GROUP BY query over one table, and is kept up to date as the table changes.
CREATE FUNCTION bitkit_rollup_create(name text, query text, on_delete text DEFAULT 'subtract',
                                     on_drop text DEFAULT NULL, fill boolean DEFAULT true) RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_create' LANGUAGE c;

--: Fills or mends a rollup while its table's writers go on. It keeps history.
CREATE PROCEDURE bitkit_rollup_refresh(name regclass)
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_refresh' LANGUAGE c;

--: Gives a rollup another query, and keeps its grants and its history.
CREATE FUNCTION bitkit_rollup_alter(name regclass, query text, fill boolean DEFAULT true) RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_alter' LANGUAGE c;

--: Changes a column that rollups read to a wider type, and keeps their history.
CREATE FUNCTION bitkit_widen_column(source regclass, column_name text, type text) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_widen_column' LANGUAGE c STRICT;

--: Drops a rollup, with its triggers and the tables behind it.
CREATE FUNCTION bitkit_rollup_drop(name regclass, discard_history boolean DEFAULT false) RETURNS void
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
CREATE FUNCTION bitkit_rollup_list(OUT name regclass, OUT source regclass, OUT on_delete text, OUT on_drop text,
                                   OUT parts regclass) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_list' LANGUAGE c STABLE ROWS 10;

--: Internal: how many parts a full compaction would save.
CREATE FUNCTION bitkit_rollup_backlog(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_backlog' LANGUAGE c STABLE STRICT COST 10000;

--@ each COLUMN problem query
--: Internal: the column @COLUMN@ of bitkit_rollups.
CREATE FUNCTION bitkit_rollup_@COLUMN@(name regclass) RETURNS text
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_@COLUMN@' LANGUAGE c STABLE STRICT COST 10000;
--@ end

--@ each FIGURE size reads
--: Internal: the column @FIGURE@ of bitkit_rollups.
CREATE FUNCTION bitkit_rollup_@FIGURE@(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_@FIGURE@' LANGUAGE c STABLE STRICT COST 10000;
--@ end

CREATE OR REPLACE VIEW bitkit_rollups AS
    SELECT name, source, on_delete, bitkit_rollup_size(name) AS size,
           bitkit_rollup_backlog(name) AS backlog, bitkit_rollup_problem(name) AS problem, on_drop,
           bitkit_rollup_query(name) AS query, parts, bitkit_rollup_reads(name) AS reads
    FROM bitkit_rollup_list();
COMMENT ON VIEW bitkit_rollups IS 'Each rollup''s table, size in bytes, unmerged parts, reads, and why it is set aside.';
GRANT SELECT ON bitkit_rollups TO PUBLIC;

--: Internal: the function of the triggers on a rollup's own relations.
CREATE FUNCTION bitkit_rollup_guard() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_guard' LANGUAGE c;

--: Internal: reads the foreign table behind a rollup's view.
CREATE FUNCTION bitkit_rollup_handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME', 'bk_bitkit_rollup_handler' LANGUAGE c STRICT;

CREATE FOREIGN DATA WRAPPER bitkit HANDLER bitkit_rollup_handler;
COMMENT ON FOREIGN DATA WRAPPER bitkit IS 'Reads rollups.';
CREATE SERVER bitkit FOREIGN DATA WRAPPER bitkit;
COMMENT ON SERVER bitkit IS 'Has the foreign table behind each rollup''s view.';
GRANT USAGE ON FOREIGN SERVER bitkit TO PUBLIC;
