/*
 * A fingerprint of the users' functions that a query calls.
 *
 * A body that is stored as text leaves no dependencies. So each of its words is taken to name every
 * function and operator of that name, on the search path or in a schema that the function mentions.
 * That finds too many, and misses only names that are put together at run time.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "follow/functions.h"
#include "server/own.h"

#define OPERATOR_CHARACTERS "+-*/<>=~!@#%^&|`?"

/* IN, BETWEEN, LIKE and their kin use these without naming them. */
#define IMPLIED_OPERATORS "= <> <= >= ~~ ~~* !~~ !~~* ~"

typedef struct Search
{
	BkFunctions found;
	Oid owner;
	const List *schemas;
	List *seen;
	const char
		*mentions; /* the text and the settings of the function that is being read, in lower case */
} Search;

static bool visit_node(Node *node, void *context);
static void visit_function(Search *search, Oid function, bool is_by_name);

static void
mix(Search *search, Oid object, const void *bytes, Size length)
{
	search->found.fingerprint += hash_bytes_extended(bytes, (int) length, object) | 1;
}

static void
note_owner(Search *search, Oid owner, const char *kind, const char *name)
{
	if (search->found.stranger == NULL && !has_privs_of_role(owner, search->owner))
		search->found.stranger =
			psprintf("%s \"%s\" of role \"%s\"", kind, name, GetUserNameFromId(owner, false));
}

/* Every table and view has a type of its name. */
static void
visit_types_named(Search *search, const char *name)
{
	ListCell *item;

	foreach (item, search->schemas)
	{
		HeapTuple row = SearchSysCacheCopy2(TYPENAMENSP, CStringGetDatum(name),
											ObjectIdGetDatum(lfirst_oid(item)));
		Form_pg_type type = row != NULL ? (Form_pg_type) GETSTRUCT(row) : NULL;

		if (type == NULL || has_privs_of_role(type->typowner, search->owner))
			continue;
		mix(search, type->oid, name, strlen(name));
		note_owner(search, type->typowner, "type or table", name);
	}
}

/* pg_catalog comes first on a path that does not name it. */
static bool
is_within_reach(const Search *search, Oid schema, bool has_built_in_twin)
{
	const char *name = get_namespace_name(schema);

	return (name != NULL && strstr(search->mentions, asc_tolower(name, strlen(name))) != NULL) ||
		   (list_member_oid(search->schemas, schema) &&
			(!has_built_in_twin || list_member_oid(search->schemas, PG_CATALOG_NAMESPACE)));
}

static Oid
function_within_reach(const Search *search, const void *form, bool is_operator)
{
	const FormData_pg_operator *sign = form;
	const FormData_pg_proc *function = form;

	if (is_operator)
		return sign->oid >= FirstNormalObjectId &&
					   is_within_reach(search, sign->oprnamespace, false)
				   ? sign->oprcode
				   : InvalidOid;
	return function->oid >= FirstNormalObjectId &&
				   is_within_reach(search, function->pronamespace,
								   SearchSysCacheExists3(PROCNAMEARGSNSP,
														 NameGetDatum(&function->proname),
														 PointerGetDatum(&function->proargtypes),
														 ObjectIdGetDatum(PG_CATALOG_NAMESPACE)))
			   ? function->oid
			   : InvalidOid;
}

static void
visit_name(Search *search, const char *start, int length, bool is_operator)
{
	char *name = pnstrdup(start, Min(length, NAMEDATALEN - 1));
	CatCList *rows =
		SearchSysCacheList1(is_operator ? OPERNAMENSP : PROCNAMEARGSNSP, CStringGetDatum(name));
	const char *mentions = search->mentions;
	List *functions = NIL;
	ListCell *item;

	for (int i = 0; i < rows->n_members; i++)
		functions = lappend_oid(
			functions,
			function_within_reach(search, GETSTRUCT(&rows->members[i]->tuple), is_operator));
	ReleaseSysCacheList(rows);
	foreach (item, functions)
		visit_function(search, lfirst_oid(item), true);
	search->mentions = mentions;
	if (!is_operator)
		visit_types_named(search, name);
}

static int
word_length(const char *text)
{
	int length = 0;

	while (isalnum((unsigned char) text[length]) || text[length] == '_' ||
		   IS_HIGHBIT_SET(text[length]) || (length > 0 && text[length] == '$'))
		length++;
	return length;
}

static void
visit_words(Search *search, const char *at)
{
	for (int length; *at != '\0'; at += Max(length, 1))
	{
		CHECK_FOR_INTERRUPTS();
		if (*at == '"')
			visit_name(search, at + 1, (int) strcspn(at + 1, "\""), false);
		if ((length = word_length(at)) > 0)
			visit_name(search, downcase_identifier(at, length, false, false), length, false);
		else if ((length = (int) strspn(at, OPERATOR_CHARACTERS)) > 0)
			visit_name(search, at, length, true);
	}
}

static char *
column_text(HeapTuple function, AttrNumber column)
{
	bool is_null;
	Datum value = SysCacheGetAttr(PROCOID, function, column, &is_null);

	if (is_null)
		return NULL;
	return column == Anum_pg_proc_proconfig ? OidOutputFunctionCall(F_ARRAY_OUT, value)
											: TextDatumGetCString(value);
}

static void
visit_function(Search *search, Oid function, bool is_by_name)
{
	static const AttrNumber columns[] = {Anum_pg_proc_prosrc, Anum_pg_proc_prosqlbody,
										 Anum_pg_proc_proargdefaults, Anum_pg_proc_proconfig};

	check_stack_depth();
	if (function < FirstNormalObjectId || list_member_oid(search->seen, function) ||
		bk_own_function(function) != NULL)
		return;

	HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form = row != NULL ? (Form_pg_proc) GETSTRUCT(row) : NULL;
	bool is_compiled =
		form != NULL && (form->prolang == ClanguageId || form->prolang == INTERNALlanguageId);

	if (form == NULL || (is_compiled && (is_by_name || form->prokind == PROKIND_AGGREGATE)))
		return;
	search->seen = lappend_oid(search->seen, function);
	if (is_by_name)
		note_owner(search, form->proowner, "function", NameStr(form->proname));
	mix(search, function, (char[]){form->proisstrict, form->prosecdef, form->provolatile}, 3);
	for (Size i = 0; i < lengthof(columns) && !is_compiled; i++)
	{
		char *text = column_text(row, columns[i]);

		if (text == NULL)
			continue;

		/* Reading a tree and writing it again leaves out where its words stood. */
		if (columns[i] == Anum_pg_proc_prosqlbody || columns[i] == Anum_pg_proc_proargdefaults)
		{
			visit_node(stringToNode(text), search);
			text = nodeToString(stringToNode(text));
		}
		else if (columns[i] == Anum_pg_proc_prosrc && *text != '\0')
		{
			const char *settings = column_text(row, Anum_pg_proc_proconfig);
			const char *both = psprintf("%s %s", text, settings != NULL ? settings : "");

			search->mentions = asc_tolower(both, strlen(both));
			visit_words(search, psprintf("%s " IMPLIED_OPERATORS, text));
		}
		mix(search, function, text, strlen(text));
	}
}

static bool
visit_called(Oid function, void *context)
{
	visit_function(context, function, false);
	return false;
}

static bool
visit_node(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, visit_node, context, 0);
	check_functions_in_node(node, visit_called, context);
	return expression_tree_walker(node, visit_node, context);
}

BkFunctions
bk_fingerprint_functions(Query *query, Oid owner, const List *schemas)
{
	Search search = {.owner = owner, .schemas = schemas};

	visit_node((Node *) query, &search);
	if (search.seen != NIL && search.found.fingerprint == 0)
		search.found.fingerprint = 1;
	return search.found;
}
