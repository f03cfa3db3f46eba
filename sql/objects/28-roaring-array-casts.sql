-- All are explicit, so that none changes how a call resolves.


--@ each width
CREATE CAST (@MEMBER@[] AS @TYPE@) WITH FUNCTION @RB@_build(@MEMBER@[]);
CREATE CAST (@TYPE@ AS @MEMBER@[]) WITH FUNCTION @RB@_to_array(@TYPE@);
--@ end

--: Cast support: the set of an array's elements, which must fit integer.
CREATE FUNCTION rb_from_bigint_array(bigint[]) RETURNS roaringbitmap
    AS 'MODULE_PATHNAME', 'bk_rb_from_bigint_array' @PURE@;
CREATE CAST (bigint[] AS roaringbitmap) WITH FUNCTION rb_from_bigint_array(bigint[]);

--@ each RB,TYPE,MEMBER,ELEMENT rb,roaringbitmap,integer,smallint rb64,roaringbitmap64,bigint,smallint rb64,roaringbitmap64,bigint,integer
--: Cast support: the set of an array's elements.
CREATE FUNCTION @RB@_from_@ELEMENT@_array(@ELEMENT@[]) RETURNS @TYPE@ LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN @RB@_build($1::@MEMBER@[]);
CREATE CAST (@ELEMENT@[] AS @TYPE@) WITH FUNCTION @RB@_from_@ELEMENT@_array(@ELEMENT@[]);
--@ end

--@ each RB,TYPE,ELEMENT rb,roaringbitmap,smallint rb,roaringbitmap,bigint rb64,roaringbitmap64,smallint rb64,roaringbitmap64,integer
--: Cast support: the members in unsigned order, each of which must fit @ELEMENT@.
CREATE FUNCTION @RB@_to_@ELEMENT@_array(@TYPE@) RETURNS @ELEMENT@[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN @RB@_to_array($1)::@ELEMENT@[];
CREATE CAST (@TYPE@ AS @ELEMENT@[]) WITH FUNCTION @RB@_to_@ELEMENT@_array(@TYPE@);
--@ end
