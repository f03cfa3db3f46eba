/*
 * bitkit_relation is a regclass whose input never fails. A dump may leave out a partition that a
 * record names, and the restore must go through all the same.
 */
#include "prelude.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "server/sql.h"

#define NONE "-"

static Oid
relation_named(const char *name)
{
	if (strcmp(name, NONE) == 0)
		return InvalidOid;
	return RangeVarGetRelid(
		makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name))), NoLock, true);
}

static const char *
name_of(Oid relation)
{
	return get_rel_name(relation) != NULL ? bk_relation_sql(relation) : pstrdup(NONE);
}

BK_FUNCTION(bk_bitkit_relation_in)
{
	PG_RETURN_OID(relation_named(PG_GETARG_CSTRING(0)));
}

BK_FUNCTION(bk_bitkit_relation_out)
{
	PG_RETURN_CSTRING(name_of(PG_GETARG_OID(0)));
}

BK_FUNCTION(bk_bitkit_relation_recv)
{
	PG_RETURN_OID(
		relation_named(TextDatumGetCString(DirectFunctionCall1(textrecv, PG_GETARG_DATUM(0)))));
}

BK_FUNCTION(bk_bitkit_relation_send)
{
	return DirectFunctionCall1(textsend, CStringGetTextDatum(name_of(PG_GETARG_OID(0))));
}
