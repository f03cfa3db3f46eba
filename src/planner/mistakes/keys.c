/*
 * Filters and sketches hash the bytes of a text key. PostgreSQL turns citext into text without
 * being asked, and passes a collation that a hash cannot follow, so equal keys would test absent or
 * count twice. Only the query as it was written shows whether the user chose that.
 */
#include "prelude.h"

#include "catalog/dependency.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "planner/mistakes/checks.h"
#include "roaring/sql/other_ids.h"
#include "server/own.h"

/* The name of one of bitkit's functions or aggregates, or "" for any other. */
static const char *
own_name(Oid function)
{
	Oid extension = getExtensionOfObject(ProcedureRelationId, function);

	return OidIsValid(extension) && extension == get_extension_oid("bitkit", true)
			   ? get_func_name(function)
			   : "";
}

/* Every function that hashes a key calls the parameter `key` or `keys`. */
static bool
is_hashed_key(Oid function, const Node *argument, int position)
{
	const char *name = own_name(function);

	if (strstr(name, "bloom_") == NULL && strncmp(name, "hll_", 4) != 0 &&
		strcmp(name, "approx_count_distinct") != 0)
		return false;

	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Oid *types;
	char **names;
	char *modes;

	get_func_arg_info(row, &types, &names, &modes);
	ReleaseSysCache(row);
	if (IsA(argument, NamedArgExpr))
		position = ((const NamedArgExpr *) argument)->argnumber;
	return names != NULL &&
		   (strcmp(names[position], "key") == 0 || strcmp(names[position], "keys") == 0);
}

/* The type that PostgreSQL has taken for text unasked, if it has an equality of its own. */
static Oid
silently_cast_type(Node *key)
{
	Node *value = NULL;

	if (IsA(key, RelabelType) && ((RelabelType *) key)->relabelformat == COERCE_IMPLICIT_CAST)
		value = (Node *) ((RelabelType *) key)->arg;
	if (IsA(key, ArrayCoerceExpr) &&
		((ArrayCoerceExpr *) key)->coerceformat == COERCE_IMPLICIT_CAST)
		value = (Node *) ((ArrayCoerceExpr *) key)->arg;

	/* Once simplified, an explicit cast with a COLLATE clause looks like an implicit one. */
	if (value == NULL || exprCollation(value) != exprCollation(key))
		return InvalidOid;

	Oid type = getBaseType(exprType(value));

	if (OidIsValid(get_element_type(type)))
		type = getBaseType(get_element_type(type));
	return bk_is_built_in(type) ? InvalidOid : type;
}

static bool
folds_case(Node *node, void *context)
{
	if (node == NULL)
		return false;

	const char *name = is_funcclause(node) ? get_func_name(((FuncExpr *) node)->funcid) : "";

	return strcmp(name, "lower") == 0 || strcmp(name, "upper") == 0 ||
		   strcmp(name, "casefold") == 0 || expression_tree_walker(node, folds_case, context);
}

static bool
is_explicit_cast(Node *key)
{
	if (IsA(key, RelabelType))
		return ((RelabelType *) key)->relabelformat == COERCE_EXPLICIT_CAST ||
			   is_explicit_cast((Node *) ((RelabelType *) key)->arg);
	if (IsA(key, ArrayCoerceExpr))
		return ((ArrayCoerceExpr *) key)->coerceformat == COERCE_EXPLICIT_CAST;
	return is_funcclause(key) && ((FuncExpr *) key)->funcformat == COERCE_EXPLICIT_CAST;
}

/* A collation outlasts both a cast and lower(), by which the user has chosen a spelling. */
static bool
has_loose_collation(Node *key)
{
	Oid collation = exprCollation(key);

	return OidIsValid(collation) && collation != DEFAULT_COLLATION_OID &&
		   !get_collation_isdeterministic(collation) && !is_explicit_cast(key) &&
		   !folds_case(key, NULL);
}

static void
refuse_text_key(const BkCall *call, Node *key)
{
	Oid type = silently_cast_type(key);

	if (OidIsValid(type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s cannot take keys of type %s", get_func_name(call->function),
					   format_type_be(type)),
				errdetail("Values that the type takes as equal would be different keys."),
				errhint("Write lower(key::text) to ignore case, or key::text to take each spelling "
						"as a key of its own."),
				parser_errposition(call->source, exprLocation(key)));
	ereport(
		ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
		errmsg("%s cannot take keys with the nondeterministic collation \"%s\"",
			   get_func_name(call->function), get_collation_name(exprCollation(key))),
		errdetail("Values that the collation takes as equal would be different keys."),
		errhint("Write lower(key) to ignore case, or key COLLATE \"C\" to take each spelling as "
				"a key of its own."),
		parser_errposition(call->source, exprLocation(key)));
}

/* The aggregate would raise this too, but only once it has a row. */
static void
check_id(const BkCall *call, Node *id)
{
	const char *name = get_func_name(call->function);

	if ((strcmp(name, "rb_agg") == 0 || strcmp(name, "rb64_agg") == 0) && !bk_is_untyped_id(id) &&
		own_name(call->function)[0] != '\0')
		bk_refuse_id_type(name, exprType(id));
}

void
bk_check_keys(const BkCall *call)
{
	for (int i = 0; i < list_length(call->arguments); i++)
	{
		Node *argument = list_nth(call->arguments, i);
		Node *key =
			IsA(argument, NamedArgExpr) ? (Node *) ((NamedArgExpr *) argument)->arg : argument;
		Oid type = exprType(key);

		if ((type == TEXTOID || type == UUIDOID) && list_length(call->arguments) == 1)
			check_id(call, key);
		if ((type == TEXTOID || type == TEXTARRAYOID) &&
			(OidIsValid(silently_cast_type(key)) || has_loose_collation(key)) &&
			is_hashed_key(call->function, argument, i))
			refuse_text_key(call, key);
	}
}
