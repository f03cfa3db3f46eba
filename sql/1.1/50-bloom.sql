--: Reads a Bloom filter that another program built, in format parquet or guava, with keys of this type.
CREATE FUNCTION bloom_import(bytes bytea, format text, key_type regtype) RETURNS bloom
    AS 'MODULE_PATHNAME', 'bk_bloom_import' @PURE@ COST 10;

--: Writes an imported Bloom filter back in the format that it came from.
CREATE FUNCTION bloom_export(filter bloom, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bloom_export' @PURE@ COST 10;

--@ each key
--@ each FILTER,VERB bloom,add counting_bloom,add counting_bloom,remove
ALTER FUNCTION bloom_@VERB@(@FILTER@, @KEY@) SUPPORT bitkit_in_place_support;
ALTER FUNCTION bloom_@VERB@_many(@FILTER@, @KEY@[]) SUPPORT bitkit_in_place_support;
--@ end
--@ end
