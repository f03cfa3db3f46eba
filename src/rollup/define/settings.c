/* Recording and applying a rollup's settings. */
#include "prelude.h"

#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "rollup/define/refusals.h"
#include "rollup/define/settings.h"
#include "server/own.h"

#define SEARCH_PATH "search_path"

typedef enum Need
{
	ZONES = 1, /* an abbreviation such as CST is looked up in both */
	OUTPUT = 2,
	ANYTHING = 4
} Need;

static const struct
{
	const char *name;
	Need need;
} known[] = {
	{"TimeZone", ZONES},
	{"timezone_abbreviations", ZONES},
	{"extra_float_digits", OUTPUT},
	{"bytea_output", OUTPUT},
	{"roaringbitmap.output_format", OUTPUT},
	{SEARCH_PATH, ANYTHING},
	{"DateStyle", ANYTHING},
	{"IntervalStyle", ANYTHING},
	{"default_text_search_config", ANYTHING},
	{"standard_conforming_strings", ANYTHING},
	{"lc_monetary", ANYTHING},
	{"lc_numeric", ANYTHING},
	{"lc_time", ANYTHING},
};

static bool
is_full_zone_name(const Node *zone)
{
	if (!IsA(zone, Const) || ((const Const *) zone)->constisnull)
		return false;

	const char *name = TextDatumGetCString(((const Const *) zone)->constvalue);

	return strchr(name, '/') != NULL || pg_strcasecmp(name, "UTC") == 0;
}

static bool
may_read_abbreviation(const Node *call)
{
	Oid function = bk_called_function(call);
	const List *arguments = bk_call_arguments(call);
	const char *name = OidIsValid(function) ? get_func_name(function) : "";
	const Node *zone =
		strcmp(name, "timezone") == 0 && list_length(arguments) == 2     ? linitial(arguments)
		: strcmp(name, "date_trunc") == 0 && list_length(arguments) == 3 ? lthird(arguments)
																		 : NULL;

	return zone != NULL && exprType(zone) == TEXTOID && !is_full_zone_name(zone);
}

static bool
note_function(Oid function, void *context)
{
	if (get_func_prokind(function) == PROKIND_AGGREGATE || bk_own_function(function) != NULL)
		return false;
	if (function >= FirstNormalObjectId)
		*(int *) context |= ZONES | OUTPUT | ANYTHING;
	else if (func_volatile(function) != PROVOLATILE_IMMUTABLE)
		*(int *) context |= OUTPUT;
	return false;
}

static bool
note_needs(Node *node, void *context)
{
	if (node == NULL)
		return false;
	*(int *) context |= (IsA(node, CoerceViaIO) ? OUTPUT : 0) |
						(IsA(node, CoerceToDomain) ? ZONES | OUTPUT | ANYTHING : 0) |
						(may_read_abbreviation(node) ? ZONES : 0);
	check_functions_in_node(node, note_function, context);
	return expression_tree_walker(node, note_needs, context);
}

/* "$user" would mean whoever writes, and a writer's temporary tables must come last. */
static const char *
current_path(void)
{
	List *schemas = fetch_search_path(false);
	StringInfoData path;
	ListCell *item;

	initStringInfo(&path);
	foreach (item, schemas)
		if (!isAnyTempNamespace(lfirst_oid(item)))
			appendStringInfo(&path, "%s, ", quote_identifier(get_namespace_name(lfirst_oid(item))));
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

static const char *
current_value(const char *name)
{
	return strcmp(name, SEARCH_PATH) == 0 ? current_path() : GetConfigOption(name, false, false);
}

List *
bk_settings_for(Query *query)
{
	List *settings = NIL;
	int needs = 0;

	bk_walk_query(query, note_needs, &needs);
	for (Size i = 0; i < lengthof(known); i++)
		if (needs & known[i].need)
			settings =
				lappend(settings, psprintf("%s=%s", known[i].name, current_value(known[i].name)));
	return settings;
}

/* Anybody can write a view that looks like a rollup, so no other setting is ever applied. */
static const char *
value_in(const List *settings, const char *name)
{
	Size length = strlen(name);
	ListCell *item;

	foreach (item, settings)
		if (strncmp(lfirst(item), name, length) == 0 && ((char *) lfirst(item))[length] == '=')
			return (char *) lfirst(item) + length + 1;
	return NULL;
}

List *
bk_schemas_in(const List *settings)
{
	const char *path = value_in(settings, SEARCH_PATH);
	List *names = NIL, *schemas = NIL;
	ListCell *item;

	if (path != NULL)
		(void) SplitIdentifierString(pstrdup(path), ',', &names);
	foreach (item, names)
		schemas = lappend_oid(schemas, get_namespace_oid(lfirst(item), true));
	return schemas;
}

BkRoleSwitch
bk_enter_settings(Oid role, const List *settings)
{
	BkRoleSwitch entered = bk_enter_role(role);

	for (Size i = 0; i < lengthof(known) && settings != NIL; i++)
	{
		const char *value = value_in(settings, known[i].name);

		if (value != NULL && strcmp(value, GetConfigOption(known[i].name, false, false)) != 0)
			bk_set_for_role(known[i].name, value);
	}
	return entered;
}

bool
bk_settings_hold(const List *settings)
{
	for (Size i = 0; i < lengthof(known) && settings != NIL; i++)
	{
		const char *value = value_in(settings, known[i].name);

		if (value != NULL && strcmp(value, current_value(known[i].name)) != 0)
			return false;
	}
	return true;
}
