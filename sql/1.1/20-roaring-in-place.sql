-- From PostgreSQL 18, `v := v | x` in PL/pgSQL changes the variable's value and copies nothing.
--@ each width
--@ each NAME or xor andnot
ALTER FUNCTION @RB@_@NAME@(@TYPE@, @TYPE@) SUPPORT bitkit_in_place_support;
--@ end
--@ end

--@ each RB,TYPE,MEMBER,SUFFIX rb,roaringbitmap,integer, rb,roaringbitmap,smallint,_smallint rb,roaringbitmap,bigint,_bigint rb64,roaringbitmap64,bigint,
ALTER FUNCTION @RB@_add@SUFFIX@(@TYPE@, @MEMBER@) SUPPORT bitkit_in_place_support;
ALTER FUNCTION @RB@_add@SUFFIX@(@MEMBER@, @TYPE@) SUPPORT bitkit_in_place_support;
ALTER FUNCTION @RB@_remove@SUFFIX@(@TYPE@, @MEMBER@) SUPPORT bitkit_in_place_support;
--@ end
