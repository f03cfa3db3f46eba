/* Recognising functions. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "server/own.h"

static bool
is_in_this_module(HeapTuple function)
{
	bool is_null;

	if (((Form_pg_proc) GETSTRUCT(function))->prolang != ClanguageId)
		return false;

	char *path =
		TextDatumGetCString(SysCacheGetAttr(PROCOID, function, Anum_pg_proc_probin, &is_null));
	const char *slash = strrchr(path, '/');
	bool is_own = strcmp(slash != NULL ? slash + 1 : path, "bitkit") == 0;

	pfree(path);
	return is_own;
}

static PGFunction
address_of(Oid function)
{
	FmgrInfo info;

	fmgr_info(function, &info);
	return info.fn_addr;
}

PGFunction
bk_own_function(Oid function)
{
	HeapTuple row =
		bk_is_built_in(function) ? NULL : SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

	if (row == NULL)
		return NULL;

	bool is_own = is_in_this_module(row);

	ReleaseSysCache(row);
	return is_own ? address_of(function) : NULL;
}

PGFunction
bk_known_function(Oid function)
{
	return OidIsValid(function) && bk_is_built_in(function) ? address_of(function)
															: bk_own_function(function);
}

Oid
bk_called_function(const Node *call)
{
	if (is_opclause(call))
	{
		const OpExpr *use = (const OpExpr *) call;

		return OidIsValid(use->opfuncid) ? use->opfuncid : get_opcode(use->opno);
	}
	return is_funcclause(call) ? ((const FuncExpr *) call)->funcid : InvalidOid;
}

List *
bk_call_arguments(const Node *call)
{
	if (is_opclause(call))
		return ((const OpExpr *) call)->args;
	return is_funcclause(call) ? ((const FuncExpr *) call)->args : NIL;
}

Oid
bk_own_function_named(const char *name)
{
	CatCList *rows = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid function = InvalidOid;

	for (int i = 0; i < rows->n_members; i++)
		if (is_in_this_module(&rows->members[i]->tuple))
			function = ((Form_pg_proc) GETSTRUCT(&rows->members[i]->tuple))->oid;
	ReleaseSysCacheList(rows);
	return function;
}
