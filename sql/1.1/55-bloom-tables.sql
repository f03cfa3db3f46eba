--@ each key
--: For each key of an array, in its place: false if it is absent from a filter table, true if it may be present.
CREATE FUNCTION bloom_table_contains_many(name regclass, keys @KEY@[]) RETURNS boolean[]
    AS 'MODULE_PATHNAME', 'bk_bloom_table_contains_many_@KEY@' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000;
--@ end
