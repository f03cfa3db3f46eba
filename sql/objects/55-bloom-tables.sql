-- Reads are PARALLEL RESTRICTED: only the leader knows the keys that its transaction has yet to write.

--: Creates an empty filter table that errs at this rate once it holds this many keys, and then grows.
CREATE FUNCTION bloom_table_create(name text, capacity float8, error float8 DEFAULT 0.01) RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_bloom_table_create' LANGUAGE c VOLATILE STRICT;

--@ each key
--: Adds a key to a filter table. True if it tested absent until now.
CREATE FUNCTION bloom_table_add(name regclass, key @KEY@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bloom_table_add_@KEY@' LANGUAGE c VOLATILE STRICT COST 100;

--: Adds an array's keys to a filter table, and counts those that tested absent until now.
CREATE FUNCTION bloom_table_add_many(name regclass, keys @KEY@[]) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bloom_table_add_many_@KEY@' LANGUAGE c VOLATILE STRICT COST 1000;

--: False if the key is absent from a filter table, true if it may be present.
CREATE FUNCTION bloom_table_contains(name regclass, key @KEY@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_@KEY@' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
--@ end

--: What a filter table was sized for, its shape, how full it is, how often it errs now, and why it is in doubt.
CREATE FUNCTION bloom_table_info(name regclass, OUT capacity bigint, OUT error float8, OUT bits bigint,
                                 OUT hashes integer, OUT key_type text, OUT fill float8,
                                 OUT false_positive_rate float8, OUT cardinality bigint, OUT bytes bigint,
                                 OUT problem text)
    AS 'MODULE_PATHNAME', 'bk_bloom_table_info' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 10000;

--: A filter table's present contents as one value.
CREATE FUNCTION bloom_table_export(name regclass) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_table_export' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 10000;

--: Adds a column's values to a filter table once, and counts them.
CREATE FUNCTION bloom_table_load(name regclass, source regclass, column_name text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'bk_bloom_table_load' LANGUAGE c VOLATILE STRICT;

--: Adds a column's values to a filter table, counts them, and keeps adding new ones.
CREATE FUNCTION bloom_table_attach(name regclass, source regclass, column_name text, fill boolean DEFAULT true)
    RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bloom_table_attach' LANGUAGE c VOLATILE STRICT;

--: Stops a filter table following one column, one table, or any.
CREATE FUNCTION bloom_table_detach(name regclass, source regclass DEFAULT NULL, column_name text DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'bk_bloom_table_detach' LANGUAGE c VOLATILE;

--: Reloads a filter table from the columns that it is attached to, sized for their keys unless a size is given.
CREATE FUNCTION bloom_table_rebuild(name regclass, capacity float8 DEFAULT NULL, error float8 DEFAULT NULL,
                                    discard_keys boolean DEFAULT false)
    RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bloom_table_rebuild' LANGUAGE c VOLATILE;

--: Fills or mends a filter table while writers go on. Without a size, it keeps keys that came from no attached table.
CREATE PROCEDURE bloom_table_refresh(name regclass, capacity float8 DEFAULT NULL, error float8 DEFAULT NULL,
                                     discard_keys boolean DEFAULT false)
    AS 'MODULE_PATHNAME', 'bk_bloom_table_refresh' LANGUAGE c;

--: Internal: lets a dump of an older filter table be restored. Its trigger is replaced as that happens.
CREATE FUNCTION bloom_table_trigger() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_bloom_table_trigger' LANGUAGE c;

--: Internal: the function of the trigger that notices changes made by hand to a filter table.
CREATE FUNCTION bloom_table_guard() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_bloom_table_guard' LANGUAGE c;

--@ each key
--: For each key of an array, in its place: false if it is absent from a filter table, true if it may be present.
CREATE FUNCTION bloom_table_contains_many(name regclass, keys @KEY@[]) RETURNS boolean[]
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_many_@KEY@' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000;
--@ end
