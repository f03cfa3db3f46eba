--@ each BSI,BITMAP bsi,roaringbitmap bsi64,roaringbitmap64
--@ each NAME,SYMBOL,RESULT plus,+,sum minus,-,difference
--: The @RESULT@ of each id's two values. A missing value counts as 0.
CREATE FUNCTION @BSI@_@NAME@(@BSI@, @BSI@) RETURNS @BSI@ AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;
CREATE OPERATOR @SYMBOL@ (LEFTARG = @BSI@, RIGHTARG = @BSI@, FUNCTION = @BSI@_@NAME@);
--@ end

--@ each NAME,SYMBOL,WHERE and,&,in andnot,-,outside
--: The part of an index whose ids are @WHERE@ a bitmap.
CREATE FUNCTION @BSI@_@NAME@(@BSI@, @BITMAP@) RETURNS @BSI@ AS 'MODULE_PATHNAME', 'bk_bsi_@NAME@' @PURE@ COST 10;
CREATE OPERATOR @SYMBOL@ (LEFTARG = @BSI@, RIGHTARG = @BITMAP@, FUNCTION = @BSI@_@NAME@);
--@ end

--: The ids of both indexes. An id that is in both takes its new value.
CREATE FUNCTION @BSI@_merge(old @BSI@, new @BSI@) RETURNS @BSI@ AS 'MODULE_PATHNAME', 'bk_bsi_merge' @PURE@ COST 10;

--: Whether two indexes have the same ids with the same values.
CREATE FUNCTION @BSI@_equals(@BSI@, @BSI@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_equals' @PURE@;
CREATE OPERATOR = (LEFTARG = @BSI@, RIGHTARG = @BSI@, FUNCTION = @BSI@_equals, COMMUTATOR = =, NEGATOR = <>,
                   RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);

--: Whether two indexes differ in an id or a value.
CREATE FUNCTION @BSI@_not_equals(@BSI@, @BSI@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_not_equals' @PURE@;
CREATE OPERATOR <> (LEFTARG = @BSI@, RIGHTARG = @BSI@, FUNCTION = @BSI@_not_equals, COMMUTATOR = <>, NEGATOR = =,
                    RESTRICT = neqsel, JOIN = neqjoinsel);

-- A plain < would seem to compare the values.
--@ each NAME,OP,MIRROR,NEGATION lt,~<~,~>~,~>=~ le,~<=~,~>=~,~>~ gt,~>~,~<~,~<=~ ge,~>=~,~<=~,~<~
--: B-tree support: the operator @OP@, in an order that says nothing about the values.
CREATE FUNCTION @BSI@_order_@NAME@(@BSI@, @BSI@) RETURNS boolean AS 'MODULE_PATHNAME', 'bk_bsi_order_@NAME@' @PURE@;
CREATE OPERATOR @OP@ (LEFTARG = @BSI@, RIGHTARG = @BSI@, FUNCTION = @BSI@_order_@NAME@, COMMUTATOR = @MIRROR@,
                      NEGATOR = @NEGATION@, RESTRICT = scalar@NAME@sel, JOIN = scalar@NAME@joinsel);
--@ end

--: B-tree support: orders indexes by their size, and then by their bytes.
CREATE FUNCTION @BSI@_cmp(@BSI@, @BSI@) RETURNS integer AS 'MODULE_PATHNAME', 'bk_bsi_cmp' @PURE@;

CREATE OPERATOR CLASS @BSI@_ops DEFAULT FOR TYPE @BSI@ USING btree AS
    OPERATOR 1 ~<~, OPERATOR 2 ~<=~, OPERATOR 3 =, OPERATOR 4 ~>=~, OPERATOR 5 ~>~,
    FUNCTION 1 @BSI@_cmp(@BSI@, @BSI@);

--: Hash support: hashes an index by its ids and values.
CREATE FUNCTION @BSI@_hash(@BSI@) RETURNS integer AS 'MODULE_PATHNAME', 'bk_bsi_hash' @PURE@;

--: Hash support: hashes an index by its ids and values, with a seed.
CREATE FUNCTION @BSI@_hash_extended(@BSI@, bigint) RETURNS bigint AS 'MODULE_PATHNAME', 'bk_bsi_hash_extended' @PURE@;

CREATE OPERATOR CLASS @BSI@_ops DEFAULT FOR TYPE @BSI@ USING hash AS
    OPERATOR 1 =, FUNCTION 1 @BSI@_hash(@BSI@), FUNCTION 2 @BSI@_hash_extended(@BSI@, bigint);
--@ end
