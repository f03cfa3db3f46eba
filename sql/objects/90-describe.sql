--@ each TYPE,SYMBOL roaringbitmap,bk_rb_describe roaringbitmap64,bk_rb64_describe bitset,bk_bitset_describe bsi,bk_bsi_describe bsi64,bk_bsi_describe
--: One line with the count, the range, the size and the first few members.
CREATE FUNCTION bitkit_describe(value @TYPE@) RETURNS text AS 'MODULE_PATHNAME', '@SYMBOL@' @PURE@ COST 10;
--@ end

--@ each TYPE,SYMBOL bloom,bk_bloom_describe counting_bloom,bk_bloom_describe hll,bk_hll_describe_value
--: One line with the estimated count, the shape and the size.
CREATE FUNCTION bitkit_describe(value @TYPE@) RETURNS text AS 'MODULE_PATHNAME', '@SYMBOL@' @PURE@ COST 10;
--@ end

--: One line with the type and the hash.
CREATE FUNCTION bitkit_describe(value hll_hashval) RETURNS text
    AS 'MODULE_PATHNAME', 'bk_hll_hashval_describe' @PURE@;
